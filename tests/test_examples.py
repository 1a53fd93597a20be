"""What a new user runs first: the docs' examples, the notebooks and the gallery."""

import os
import re
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import caustica as ca
from caustica import gallery
from caustica.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("api", "water", "instruments", "fields", "portals")),
    ],
)
def test_the_first_example_renders(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1], names)
    assert names["frame"].stats["photons_stored"] > 0


def test_the_real_time_lab_s_examples_run():
    names = {}
    page = (ROOT / "docs/realtime.md").read_text("utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["study"]["rays"].flip < names["study"]["plain"].flip
    assert 0 < np.median(names["frame"]["clear"]) < names["frame"]["clear"].max() < 1


def test_every_public_name_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    bases = {
        "Dispersion",
        "Light",
        "Material",
        "Shape",
        "Expression",
        "Field",
        "Marched",
        "__version__",
    }
    assert [
        name
        for name in {*ca.__all__, *ca.sdf.__all__, *ca.realtime.__all__} - bases
        if not re.search(rf"\b{name}\b", text)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]+)(?:#([^)]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_ends_in_a_plot(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert "image/png" in notebook.cells[-1].outputs[-1].data


def test_the_gallery_says_where_its_pictures_are(tmp_path, capsys):
    assert main(["demo", str(tmp_path / "new"), "--spp", "1"]) == 0
    assert str(tmp_path / "new") in capsys.readouterr().out
    for name in gallery.__all__:
        assert ca.Frame.load(tmp_path / "new" / f"{name}.exr").stats["invalid_samples"] == 0
        assert np.ptp(ca.read_image(tmp_path / "new" / f"{name}.png")) > 0.5
