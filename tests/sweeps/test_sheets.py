"""Contact sheets and animations of sweeps."""

import subprocess
import sys
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from IPython.core.formatters import DisplayFormatter
from PIL import Image, ImageSequence

import caustica as ca
from caustica.sweeps.sheets import show_sweeps_in_ipython

PIXELS = ("row", "column", "channel")


def grey_sweep(greys, **parameters):
    """A sweep of uniform images with these values. NaN marks a failed point."""
    greys, dims = np.asarray(greys, float), tuple(parameters)
    images = greys[..., None, None, None] * np.ones((6, 8, 3))
    return xr.Dataset(
        {
            "score": (dims, greys),
            "xyz": (dims + PIXELS, 0 * images),
            "rgb": (dims + PIXELS, images),
            "sweep_status": (dims, np.where(np.isnan(greys), 2, 1).astype(np.int8)),
        },
        parameters,
        {"caustica_sweep_format": 1},
    )


def srgb_code(linear):
    return np.rint(255 * (1.055 * np.asarray(linear) ** (1 / 2.4) - 0.055)).astype(int).tolist()


def tiles_of(sheet):
    """The grey level of each large uniform patch, in reading order."""
    grey = sheet.pixels[..., 0]
    values, counts = np.unique(grey[::10, ::10], return_counts=True)
    patches = values[(counts > 100) & (values < 255)]
    centers = [np.median(np.argwhere(grey == value), axis=0) // 20 for value in patches]
    return [int(v) for _, v in sorted(zip(map(tuple, centers), patches, strict=True))]


def frames_of(path):
    with Image.open(path) as file:
        frames = [
            (np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(file)
        ]
    return [int(pixels[0, 0, 0]) for pixels, _ in frames], [delay for _, delay in frames]


def test_a_sheet_has_each_image_in_order_with_its_label(tmp_path):
    dataset = grey_sweep(
        [[0.1, 0.2, 0.3], [0.4, np.nan, 0.6]], glass=["a", "b"], ior=[1.3, 1.4, 1.5]
    )
    sheet = ca.contact_sheet(dataset, tonemap=None)
    assert tiles_of(sheet) == [*srgb_code([0.1, 0.2, 0.3, 0.4]), 225, srgb_code(0.6)]
    assert sheet.labels[1] == "glass = a, ior = 1.4"
    assert sheet.labels[4] == "glass = b, ior = 1.4, failed"
    with Image.open(sheet.save(tmp_path / "sheet.png")) as file:
        np.testing.assert_array_equal(file, sheet.pixels)

    row = ca.contact_sheet(dataset.rgb.sel(glass="b"), tonemap=None)
    assert (row.title, row.labels[1]) == ("rgb, glass = b", "ior = 1.4, no data")
    one = ca.contact_sheet(dataset.sel(glass="a", ior=1.5), tonemap=None)
    assert (one.title, tiles_of(one)) == ("rgb, glass = a, ior = 1.5", [srgb_code(0.3)])


def test_a_sheet_has_one_exposure():
    greys = np.array([0.09, 0.18, 0.27])
    sheet = ca.contact_sheet(grey_sweep(greys * 2**20, x=[1, 2, 3]), tonemap=None)
    assert (tiles_of(sheet), sheet.title) == (srgb_code(greys), "rgb, exposure -20")


def test_listed_points_odd_names_and_one_range_for_data():
    depth = np.array([1.0, 2, 3])[:, None, None] * np.ones((6, 8))
    dataset = xr.Dataset(
        {"small_depth": (("point", "small_row", "column_"), depth)},
        {"row": ("point", [5, 6, 7]), "name": ("point", ["x", "y\n", "z" * 500])},
    )
    sheet = ca.contact_sheet(dataset.isel(point=[2, 1, 0]))
    assert sheet.labels[2] == "row = 5, name = x"
    assert tiles_of(sheet) == [round(255 * 0.15), round(255 * 0.575)]  # and the nearest is white


def test_only_the_images_shown_are_read():
    read = []

    def image(block_id):
        read.append(block_id[:2])
        return np.ones((1, 1, 20, 30, 3), np.float32)

    chunks = ((1,) * 50, (1,) * 20, 20, 30, 3)
    images = da.map_blocks(image, chunks=chunks, meta=np.empty((0,) * 5, np.float32))
    sheet = ca.contact_sheet(xr.DataArray(images, dims=("a", "b", *PIXELS)), limit=9)
    assert sorted(read) == [(a, b) for a in (0, 24, 49) for b in (0, 10, 19)]
    assert "9 of 1,000 points" in sheet.title


@pytest.mark.parametrize("extension", ["gif", "png", "webp"])
def test_an_animation_plays_in_real_time_at_one_exposure(extension, tmp_path):
    dataset = grey_sweep(np.array([0.27, 0.09, 0.18]) * 1024, time=[2.3, 2, 2.1])
    path = ca.save_animation(dataset, tmp_path / f"a.{extension}", tonemap=None)
    greys, delays = frames_of(path)
    assert greys == pytest.approx(srgb_code([0.09, 0.18, 0.27]), abs=2 * (extension == "webp"))
    assert delays == [100, 200, 200]
    ca.save_animation(dataset.isel(time=[0]), path)


def test_frame_delays_do_not_drift_and_respect_the_format_minimum(tmp_path):
    greys, path = np.linspace(0.1, 0.9, 30), tmp_path / "a.gif"
    for fps in (30, 100):
        dataset = grey_sweep(greys, time=np.arange(30) / fps)
        _, delays = frames_of(ca.save_animation(dataset, path, tonemap=None))
        assert (len(delays), sum(delays)) == (30 * min(1, 50 / fps), 30_000 / fps)
    listed = grey_sweep(greys[:3], point=range(3)).assign_coords(ior=("point", ["a", "b", "c"]))
    assert frames_of(ca.save_animation(listed.rgb, path, "ior", fps=4))[1] == [250] * 3


def test_a_failed_animation_leaves_the_old_file(tmp_path):
    path, greys = tmp_path / "a.gif", np.ones(40)
    path.write_text("old")
    greys[1] = np.nan
    with pytest.raises(ValueError, match=r"no image at time = 1\b"):
        ca.save_animation(grey_sweep(greys, time=range(40)), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_bad_arguments(tmp_path):
    dataset, path = grey_sweep(np.ones((2, 2)), time=[0, 1e-4], ior=[1, 2]), tmp_path / "a.gif"
    for call, error, message in [
        (lambda: ca.contact_sheet(np.ones((2, 2))), TypeError, "dataset"),
        (lambda: ca.contact_sheet(dataset, "score"), ValueError, "variable 'score'"),
        (lambda: ca.contact_sheet(dataset[["score"]]), ValueError, "no images"),
        (lambda: ca.contact_sheet(dataset.isel(ior=[])), ValueError, "empty"),
        (lambda: ca.contact_sheet(dataset, limit=0), ValueError, "limit"),
        (lambda: ca.contact_sheet(dataset, tonemap="x"), ValueError, "tonemap"),
        (lambda: ca.save_animation(dataset, path), ValueError, "also varies over ior"),
        (lambda: ca.save_animation(dataset, path, "tim"), ValueError, "over"),
        (lambda: ca.save_animation(dataset, tmp_path / "a.mp4"), ValueError, "path"),
        (lambda: ca.save_animation(dataset.sel(ior=1), path), ValueError, "fps"),
        (lambda: ca.save_animation(dataset.sel(ior=1), path, fps=0), ValueError, "fps"),
        (lambda: ca.save_animation(dataset.sel(ior=1), path / "a.gif", fps=1), OSError, "a.gif"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_ipython_shows_a_sheet_above_sweeps_only(monkeypatch):
    formatter = DisplayFormatter()
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(display_formatter=formatter))
    show_sweeps_in_ipython()
    show_sweeps_in_ipython()
    html, dataset = formatter.formatters["text/html"], grey_sweep([1, 2], name=['"><b>', "b"])
    assert html(dataset).count("<img") == 1
    assert html(dataset).index("<img") < html(dataset).index("xarray.Dataset")
    assert "<b>" not in html(dataset.isel(name=0))
    for other in (dataset.drop_attrs(), dataset[["score"]], dataset.isel(name=[])):
        assert "<img" not in html(other) and "xarray.Dataset" in html(other)


def test_outside_ipython_nothing_heavy_is_imported():
    script = (
        "import sys, caustica.sweeps.sheets as s; s.show_sweeps_in_ipython();"
        "assert not {'IPython', 'xarray', 'PIL', 'dask', 'OpenImageIO'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
