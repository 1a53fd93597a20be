"""The build's flags, and how it chooses its Embree, on fake prefixes and without the network."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from csrc.builder import BuildError, embree, flags

real_fetch = embree._fetch
real_loads = embree._loads


def install(prefix, major, folder="lib"):
    header = prefix / f"include/embree{major}/rtcore.h"
    library = prefix / folder / f"libembree{major}.so"
    for path in (header, library):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return library


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in ("EMBREE_ROOT", "CONDA_PREFIX", "CAUSTICA_BUNDLE_EMBREE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "python"))
    monkeypatch.setattr(embree, "SYSTEM_PREFIXES", [str(tmp_path / "system")])
    monkeypatch.setattr(embree, "FETCHED", tmp_path / "fetched")
    monkeypatch.setattr(embree, "_fetch", lambda: install(tmp_path / "fetched", 4))
    monkeypatch.setattr(embree, "_loads", lambda library: True)


def test_each_source_takes_precedence_over_the_one_before(tmp_path, monkeypatch):
    assert embree.locate().bundled
    library = install(tmp_path / "system", 4)
    assert embree.locate() == embree.Embree(4, tmp_path / "system/include", library)
    for variable in ("CONDA_PREFIX", "EMBREE_ROOT"):
        library = install(tmp_path / variable, 3)
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert embree.locate() == embree.Embree(3, tmp_path / variable / "include", library)
    monkeypatch.setenv("CAUSTICA_BUNDLE_EMBREE", "1")
    assert embree.locate().bundled


def test_version_4_is_preferred(tmp_path):
    install(tmp_path / "system", 3)
    install(tmp_path / "system", 4)
    assert embree.locate().major == 4


@pytest.mark.parametrize("folder", ["lib64", f"lib/{sysconfig.get_config_var('MULTIARCH') or ''}"])
def test_library_folders_of_distributions(tmp_path, folder):
    library = install(tmp_path / "system", 3, folder)
    assert embree.locate().library == library


@pytest.mark.parametrize("part", ["include/embree4/rtcore.h", "lib/libembree4.so"])
def test_an_incomplete_installation_is_skipped(tmp_path, part):
    install(tmp_path / "system", 4)
    (tmp_path / "system" / part).unlink()
    assert embree.locate().bundled


def test_a_library_that_does_not_load_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(embree, "_loads", real_loads)
    install(tmp_path / "system", 4)
    assert embree.locate().bundled


def test_a_wrong_embree_root_is_an_error(tmp_path, monkeypatch):
    install(tmp_path / "system", 4)
    monkeypatch.setenv("EMBREE_ROOT", str(tmp_path / "typo"))
    with pytest.raises(BuildError, match=r"EMBREE_ROOT is .*typo"):
        embree.locate()


def test_no_embree_gives_two_lines_of_advice(monkeypatch):
    failure = subprocess.CompletedProcess([], 1, "", "Traceback:\n  noise\nno network\n")
    monkeypatch.setattr(subprocess, "run", lambda *args, **kwargs: failure)
    monkeypatch.setattr(embree, "_fetch", real_fetch)
    with pytest.raises(BuildError) as error:
        embree.locate()
    problem, advice = str(error.value).splitlines()
    assert "not found" in problem and "(no network)" in problem
    assert "libembree-dev" in advice and "EMBREE_ROOT" in advice


def test_the_bundle_is_dropped_once_an_installed_embree_is_used(tmp_path):
    embree.bundle(embree.locate(), tmp_path)
    assert (tmp_path / "_libs/libembree4.so").is_file()
    install(tmp_path / "system", 4)
    embree.bundle(embree.locate(), tmp_path)
    assert not (tmp_path / "_libs").exists()


def test_x86_flags_reach_only_their_own_entry_files(monkeypatch):
    monkeypatch.setattr(flags, "is_x86", lambda: True)
    assert "-mavx2" in flags.compile_flags(Path("isa_avx2.c"), embree.locate())
    baseline = flags.compile_flags(Path("isa_baseline.c"), embree.locate())
    assert not any(flag.startswith("-m") for flag in baseline)


def test_other_processors_get_the_baseline_alone(monkeypatch):
    monkeypatch.setattr(flags, "is_x86", lambda: False)
    assert not {source.name for source in flags.sources()} & flags.X86_SOURCES.keys()
    assert "-DCAUSTICA_X86" not in flags.compile_flags(Path("isa_baseline.c"), embree.locate())


@pytest.mark.parametrize(
    ("last_case", "compiles"),
    [("case B: return 1;", True), ("", False), ("default: break;", False)],
)
def test_a_switch_must_list_every_kind(last_case, compiles):
    source = (
        "enum Kind { A, B }; int f(enum Kind k) { switch (k) { case A: return 2; %s } return 0; }"
    )
    command = ["cc", *flags.WARNINGS, "-fsyntax-only", "-xc", "-"]
    result = subprocess.run(
        command, input=source % last_case, text=True, capture_output=True, check=False
    )
    assert (result.returncode == 0) == compiles, result.stderr
