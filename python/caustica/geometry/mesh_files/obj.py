"""The reader for the geometry of Wavefront OBJ files."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from .parsing import MAYBE_TRUNCATED, NO_FACES, Polygons, lowercase_text, validate_numbers

_COMPONENTS = {"v": 3, "vt": 2, "vn": 3}  # the number of components of each vertex attribute
# Statements that a trailing backslash continues. Others may end in a Windows path.
_CONTINUABLE = {"f", *_COMPONENTS}
_CORNER_FORMATS = ("i", "i/i", "i//i", "i/i/i")  # of a corner: v, v/vt, v//vn and v/vt/vn
_FACE = re.compile(
    "|".join(f"({form}(?: {form}){{2,}})" for form in _CORNER_FORMATS).replace(
        "i", "-?0*[1-9][0-9]*"
    )
)


def read_obj(data: bytes) -> Polygons:
    from trimesh.exchange.obj import load_obj

    rows, faces = _scan(lowercase_text(data))
    present = {key: bool(lines) for key, lines in rows.items()}
    forms = {form for form, _ in faces}
    has_uv = present["vt"] and bool(forms & {"i/i", "i/i/i"})
    has_normals = present["vn"] and bool(forms & {"i//i", "i/i/i"})
    corners = " ".join(face for _, face in faces)
    if len(forms) > 1:  # append a zero uv and normal, for corners that lack one
        rows["vt"].append("0 0")
        rows["vn"].append("0 0 0")
        split = ([*corner.split("/"), "", ""] for corner in corners.split())
        corners = " ".join(f"{v}/{vt or -1}/{vn or -1}" for v, vt, vn, *_ in split)

    # Pass all corners as one polygon, so that trimesh neither reorders nor triangulates them.
    text = "".join(
        f"{key} {line}\n" for key, lines in rows.items() for line in validate_numbers(lines)
    )
    try:
        loaded = load_obj(io.StringIO(f"{text}f {corners}\n"), skip_materials=True)
    except IndexError:
        raise ValueError(f"a face points past its {len(rows['v'])} vertices") from None
    (mesh,) = loaded["geometry"].values()
    normals = mesh.get("vertex_normals") if has_normals else None
    uv = getattr(mesh["visual"], "uv", None) if has_uv else None
    if (has_normals and normals is None) or (has_uv and uv is None):
        raise ValueError("a face points past its normals or texture coordinates")
    sizes = [face.count(" ") + 1 for _, face in faces]
    return Polygons(mesh["vertices"], mesh["faces"].ravel(), sizes, normals, uv)


def _scan(text: str) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
    """The numbers on each v, vt and vn line, and each face's corner format and absolute indices."""
    rows: dict[str, list[str]] = {key: [] for key in _COMPONENTS}
    faces = []
    key, previous, last_run = "", "", 0  # `last_run` is where the last run of vertices starts
    for number, line in obj_lines(text):
        key, *words = line.split() or [""]
        if key in rows:
            if key == "vt" and words:
                words.append("0")  # v is optional
            if len(words) < _COMPONENTS[key]:
                raise ValueError(f"line {number} has too few numbers: {line!r:.80}")
            if key == "v" and previous == "f":
                last_run, previous = len(rows["v"]), key
            rows[key].append(" ".join(words[: _COMPONENTS[key]]))
        elif key == "f":
            face = " ".join([word.rstrip("/") for word in words])
            if "-" in face and _FACE.fullmatch(face):
                face = " ".join([_absolute_indices(corner, rows) for corner in face.split()])
            if not (match := _FACE.fullmatch(face)):
                raise ValueError(f"line {number} is not a valid face: {line!r:.80}")
            faces.append((_CORNER_FORMATS[(match.lastindex or 0) - 1], face))
            previous = key
    if not faces or not rows["v"]:
        raise ValueError(NO_FACES if not faces else "it has no vertices")
    # OBJ has no element counts. A last line without a newline, together with unreferenced vertices
    # in the last run, indicates truncation.
    if key:
        referenced = {int(corner.partition("/")[0]) for _, face in faces for corner in face.split()}
        if not referenced.issuperset(range(last_run + 1, len(rows["v"]) + 1)):
            raise ValueError(MAYBE_TRUNCATED)
    return rows, faces


def obj_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield (line number, line), with comments removed and backslash continuations joined."""
    pending = ""
    for number, raw_line in enumerate(text.split("\n"), 1):
        line = pending + raw_line.partition("#")[0].rstrip()
        pending = line[:-1] + " " if line.endswith("\\") and line.split()[0] in _CONTINUABLE else ""
        if not pending:
            yield number, line
    if pending:
        raise ValueError("it is truncated after a backslash")


def _absolute_indices(corner: str, rows: dict[str, list[str]]) -> str:
    """Resolve relative (negative) indices, which trimesh would count from the end of the file.

    An index that points before the first element becomes 0, which is invalid.
    """
    return "/".join(
        str(max(len(lines) + 1 + int(index), 0)) if index.startswith("-") else index
        for index, lines in zip(corner.split("/"), rows.values(), strict=False)
    )
