"""The side of device="cuda" that needs no GPU. `.ci/run kernels` compiles the other kernels."""

import signal
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from test_render import CAMERA, SCENE
from theory import icosphere

import caustica as ca
from caustica import _core
from caustica._cuda import compiler, driver
from caustica._cuda.job import runs

needs_nvrtc = pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is for Linux")

CALLS = {
    "render": lambda **options: ca.render(SCENE, CAMERA, **options),
    "irradiance": lambda **options: ca.irradiance(SCENE, ca.Sensor((0, 0, 0), 1), **options),
    "intersect": lambda **options: ca.intersect(SCENE, (0, 0, 1), (0, 0, -1), **options),
    "trace": lambda **options: ca.trace(SCENE, (0, 0, 1), (0, 0, -1), **options),
    "trace_photons": lambda **options: ca.trace_photons(SCENE, **options),
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAUSTICA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("name", CALLS)
def test_without_a_gpu_nothing_falls_back(name, monkeypatch):
    monkeypatch.setattr(driver, "_opened", [])
    monkeypatch.setattr(driver, "_DRIVER", "libabsent.so")
    with pytest.raises(ca.DeviceError, match="needs an NVIDIA GPU, and its driver was not found"):
        CALLS[name](device="cuda")
    with pytest.raises(ValueError, match="'cuda' for a GPU, not 'gpu'"):
        CALLS[name](device="gpu")
    with pytest.raises(ValueError, match="CUDA_VISIBLE_DEVICES"):
        CALLS[name](device="cuda:1")


def test_only_a_gpu_keeps_results():
    for name in ("render", "intersect"):
        with pytest.raises(ValueError, match='keep_on_device needs device="cuda"'):
            CALLS[name](keep_on_device=True)
    frame = ca.render(SCENE, CAMERA, spp=1)
    with pytest.raises(ValueError, match="keep_on_device=True"):
        frame.on_device()
    with pytest.raises(ValueError, match="take no keep_on_device"):
        ca.render(SCENE, CAMERA, device="cuda", keep_on_device=True, refine=frame)


def test_an_array_on_the_gpu_is_not_taken_for_one_value():
    array = ca.DeviceArray(None, (2,), np.int32, 0, (4,))
    for use in (bool, lambda a: a == 1, lambda a: a != -1):
        with pytest.raises(TypeError, match="asarray or from_dlpack"):
            use(array)


@pytest.mark.parametrize("cast", [ca.intersect, ca.trace])
def test_rays_on_the_gpu_are_named_as_such(cast):
    with pytest.raises(TypeError, match="origins are on the GPU"):
        cast(SCENE, SimpleNamespace(__cuda_array_interface__={}), (0, 0, 1))


def test_the_missing_extra_is_named(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.pathfinder", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[cuda\]'"):
        compiler.compiled("film", {}, 90, 13)


@needs_nvrtc
def test_a_kernel_is_compiled_once_unless_its_file_is_damaged(cache, monkeypatch):
    code = compiler.compiled("film", {}, 90, 13)
    assert code.startswith(b"\x7fELF")
    (path,) = cache.iterdir()
    monkeypatch.setattr(compiler, "_run_nvrtc", lambda *_: b"again")
    assert compiler.compiled("film", {}, 90, 13) == code
    assert compiler.compiled("film", {}, 89, 13) == b"again"
    assert compiler.compiled("film", {"WITH_WATER": 1}, 90, 13) == b"again"
    path.write_bytes(path.read_bytes()[:-1])
    assert compiler.compiled("film", {}, 90, 13) == b"again"


@needs_nvrtc
def test_a_newer_gpu_gets_ptx_and_a_cache_is_not_needed(cache):
    cache.write_text("a file, where the folder should be")
    assert b".entry add_samples" in compiler.compiled("film", {}, 990, 13)
    assert cache.read_text() == "a file, where the folder should be"


@pytest.mark.core
def test_a_scene_is_uploaded_whole_and_once():
    """Every face is in the forest, with its 48 bytes."""
    scene, sent = ca.Scene(ca.Object(icosphere(1), ca.Diffuse(1)), SCENE), []
    tables = ca._tables.compiled(scene)
    render = ca._launch.core_render(tables, 1)

    def upload(_, size):
        sent.append(size)
        return 256 * len(sent)

    def fail(*_):
        raise MemoryError

    with pytest.raises(MemoryError):
        render.setting(render, fail, None)
    render.setting(render, upload, None)
    assert 48 * (tables.face_count + 4) in sent  # and the four exact shapes
    sent.clear()
    render.setting(render, upload, None)
    assert not sent
    assert {name for name, has in tables.core.features().items() if has} == {
        "WITH_SHAPES",
        "WITH_GLASS",
        "WITH_GLOSS",
        "THREADS",
    }


@pytest.mark.core
def test_ctrl_c_is_not_lost_while_a_buffer_is_freed():
    class Slow:
        @_core.finalizer
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def drop_one():
        Slow()
        for _ in range(1000):
            pass

    with pytest.raises(KeyboardInterrupt):
        drop_one()


def test_passes_are_grouped_in_order():
    groups = runs(np.array([3, 3, 9, 1, 1, 1, 1]), 6, longest=3)
    assert [(group.start, group.stop) for group in groups] == [(0, 2), (2, 3), (3, 6), (6, 7)]
