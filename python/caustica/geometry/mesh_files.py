"""Triangle meshes from OBJ, PLY and STL files.

trimesh parses them. It takes tidy files on trust, and reads some valid or damaged ones wrongly
without a word, so each reader first checks its file and hands over a plain form of it. trimesh
never learns the path, and so reads no side files.
"""

from __future__ import annotations

import io
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry.polygons import triangulate


class MeshArrays(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int64]
    #: None if the file has no vertex normals, and zero at vertices that it gives none for.
    normals: Floats | None
    uv: Floats | None


class _Polygons(NamedTuple):
    vertices: Any
    corners: Any  # the vertex at each corner of each polygon in turn
    sizes: Any  # the number of corners of each polygon
    normals: Any = None
    uv: Any = None


_NO_FACES = "it has no faces"
_MAYBE_CUT = "it seems to be cut short in its last line; if it is whole, end it with a newline"


def read_mesh(path: str | os.PathLike[str]) -> MeshArrays:
    """All the faces of an OBJ, PLY or STL file as one triangle mesh, in the file's coordinates."""
    path = Path(path)
    reader = {".obj": _read_obj, ".ply": _read_ply, ".stl": _read_stl}.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"cannot read {path}: a mesh file must end in .obj, .ply or .stl")
    data = path.read_bytes()
    try:
        if not data:
            raise ValueError("it is empty")
        with np.errstate(all="ignore"):
            return _triangles(reader(data))
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot read {path} as {path.suffix[1:].upper()}: {error}") from error


def _triangles(mesh: _Polygons) -> MeshArrays:
    vertices = np.array(mesh.vertices, dtype=np.float64)
    corners, sizes = np.asarray(mesh.corners).astype(np.int64), np.asarray(mesh.sizes)
    if not np.isfinite(vertices).all():
        raise ValueError("a vertex is not finite")
    if sizes.min() < 3:
        raise ValueError(f"face {sizes.argmin()} has fewer than 3 corners")
    normals, uv = (  # exporters write NaN for the normals and uv of faces without area
        None if array is None else np.where(np.isfinite(array), array, 0).astype(np.float64)
        for array in (mesh.normals, mesh.uv)
    )
    return MeshArrays(vertices, triangulate(vertices, corners, sizes), normals, uv)


def decoded(data: bytes) -> str:
    """Text with plain newlines. Only names and comments go beyond ASCII."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()


def _text(data: bytes) -> str:
    return decoded(data).lower()


def _numeric(rows: list[str]) -> list[str]:
    """`rows`, checked for the likes of decimal commas, at which trimesh may just stop reading."""
    for row in rows:
        for word in row.split():
            float(word)
    return rows


# OBJ

_OBJ_WIDTHS = {"v": 3, "vt": 2, "vn": 3}
_OBJ_KEYS = {"f", *_OBJ_WIDTHS}  # other lines may end in the backslash of a Windows path
_OBJ_FORMS = ("i", "i/i", "i//i", "i/i/i")
_OBJ_FACE = re.compile(
    "|".join(f"({form}(?: {form}){{2,}})" for form in _OBJ_FORMS).replace("i", "-?0*[1-9][0-9]*")
)


def _read_obj(data: bytes) -> _Polygons:
    from trimesh.exchange.obj import load_obj

    rows, faces = _scan_obj(_text(data))
    given = {key: bool(lines) for key, lines in rows.items()}
    forms = {form for form, _ in faces}
    has_uv = given["vt"] and bool(forms & {"i/i", "i/i/i"})
    has_normals = given["vn"] and bool(forms & {"i//i", "i/i/i"})
    corners = " ".join(face for _, face in faces)
    if len(forms) > 1:  # corners that lack a uv or a normal get a zero one, added at the end
        rows["vt"].append("0 0")
        rows["vn"].append("0 0 0")
        split = ([*corner.split("/"), "", ""] for corner in corners.split())
        corners = " ".join(f"{v}/{vt or -1}/{vn or -1}" for v, vt, vn, *_ in split)

    # As one long polygon, the corners come back in order, neither regrouped nor fanned.
    text = "".join(f"{key} {line}\n" for key, lines in rows.items() for line in _numeric(lines))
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
    return _Polygons(mesh["vertices"], mesh["faces"].ravel(), sizes, normals, uv)


def _scan_obj(text: str) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
    """The numbers of each v, vt and vn line, and each face's form and absolute indices."""
    rows: dict[str, list[str]] = {key: [] for key in _OBJ_WIDTHS}
    faces = []
    key, previous, newest = "", "", 0  # `newest` is where the latest run of vertices begins
    for number, line in obj_lines(text):
        key, *words = line.split() or [""]
        if key in rows:
            if key == "vt" and words:
                words.append("0")  # v is optional
            if len(words) < _OBJ_WIDTHS[key]:
                raise ValueError(f"line {number} has too few numbers: {line!r:.80}")
            if key == "v" and previous == "f":
                newest, previous = len(rows["v"]), key
            rows[key].append(" ".join(words[: _OBJ_WIDTHS[key]]))
        elif key == "f":
            face = " ".join([word.rstrip("/") for word in words])
            if "-" in face and _OBJ_FACE.fullmatch(face):
                face = " ".join([_absolute(corner, rows) for corner in face.split()])
            if not (match := _OBJ_FACE.fullmatch(face)):
                raise ValueError(f"line {number} is not a valid face: {line!r:.80}")
            faces.append((_OBJ_FORMS[(match.lastindex or 0) - 1], face))
            previous = key
    if not faces or not rows["v"]:
        raise ValueError(_NO_FACES if not faces else "it has no vertices")
    # OBJ has no counts. An unfinished line together with vertices yet to be used gives a cut away.
    if key:
        used = {int(corner.partition("/")[0]) for _, face in faces for corner in face.split()}
        if not used.issuperset(range(newest + 1, len(rows["v"]) + 1)):
            raise ValueError(_MAYBE_CUT)
    return rows, faces


def obj_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines without comments, those that end in a backslash joined to the next."""
    held = ""
    for number, whole in enumerate(text.split("\n"), 1):
        line = held + whole.partition("#")[0].rstrip()
        held = line[:-1] + " " if line.endswith("\\") and line.split()[0] in _OBJ_KEYS else ""
        if not held:
            yield number, line
    if held:
        raise ValueError("it is cut short after a backslash")


def _absolute(corner: str, rows: dict[str, list[str]]) -> str:
    """Negative indices count back from their own line, where trimesh counts from the file's end.

    One that goes back too far becomes 0, which is not valid.
    """
    return "/".join(
        str(max(len(lines) + 1 + int(index), 0)) if index.startswith("-") else index
        for index, lines in zip(corner.split("/"), rows.values(), strict=False)
    )


# PLY

_PLY_TYPES = {  # as `struct` codes
    "char": "b", "short": "h", "int": "i", "int8": "b", "int16": "h", "int32": "i",
    "uchar": "B", "ushort": "H", "uint": "I", "uint8": "B", "uint16": "H", "uint32": "I",
    "float": "f", "double": "d", "float32": "f", "float64": "d", "int64": "q", "uint64": "Q",
}  # fmt: skip
_PLY_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_PLY_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))


class _Element(NamedTuple):
    name: str
    length: int
    properties: dict[str, list[str]]  # each one's type, or a list's types of length and of item


def _read_ply(data: bytes) -> _Polygons:
    encoding, elements, body = _split_ply(data)
    by_name = {element.name: element for element in elements}
    if "face" not in by_name or "vertex" not in by_name:
        raise ValueError(_NO_FACES)
    index = next((n for n in by_name["face"].properties if n.startswith("vertex_ind")), None)
    if index is None or not by_name["vertex"].properties.keys() >= set("xyz"):
        raise ValueError("its vertices need x, y and z, and its faces vertex_indices")
    if encoding == "ascii":
        tables = _load_ply_text(elements, _ply_rows(elements, _text(body)))
    else:
        tables = _load_ply_binary(encoding, elements, body)

    def columns(*names: str) -> Any:
        if by_name["vertex"].properties.keys() >= set(names):
            return np.column_stack([np.ravel(tables["vertex"][name]) for name in names])
        return None

    def lists(name: str) -> tuple[Any, Any]:
        column = tables["face"][name]
        if column.dtype == object:
            return np.concatenate(list(column)), np.array([len(row) for row in column])
        column = (column["f1"] if column.dtype.names else column).reshape(
            by_name["face"].length, -1
        )
        return column.ravel(), np.full(len(column), column.shape[1])

    vertices, normals = columns("x", "y", "z"), columns("nx", "ny", "nz")
    uv = next((found for names in _PLY_UV_NAMES if (found := columns(*names)) is not None), None)
    corners, sizes = lists(index)
    if not (valid := (corners >= 0) & (corners < len(vertices)) & (corners % 1 == 0)).all():
        raise ValueError(f"a face has vertex {corners[~valid][0]:.12g} of {len(vertices)}")
    # With no newline after it, the last index may be just the first digits of another.
    unfinished = encoding == "ascii" and not body[-1:].isspace()
    if (
        unfinished
        and list(elements[-1].properties)[-1] == index
        and 0 < 10 * corners[-1] < len(vertices)
    ):
        raise ValueError(_MAYBE_CUT)

    if "texcoord" in by_name["face"].properties:  # uv by corner: split vertices at seams
        values, counts = lists("texcoord")
        corner_uv = np.zeros((len(corners), 2))
        corner_uv[np.repeat(counts > 0, sizes)] = values.reshape(-1, 2)
        rows, corners = np.unique(np.c_[corners, corner_uv], axis=0, return_inverse=True)
        source, uv = rows[:, 0].astype(np.int64), rows[:, 1:]
        vertices, normals = vertices[source], None if normals is None else normals[source]
    return _Polygons(vertices, corners.ravel(), sizes, normals, uv)


def _split_ply(data: bytes) -> tuple[str, list[_Element], bytes]:
    """The encoding, the elements that hold anything, and the bytes after the header."""
    end = re.search(rb"(?i)[\r\n][ \t]*end_header[ \t]*\r?\n?", data)
    if _text(data[:256]).split()[:1] != ["ply"] or not end:
        raise ValueError('it has no header from "ply" to "end_header"')
    encoding = "ascii"
    elements: list[_Element] = []
    for line in _text(data[: end.start()]).split("\n"):
        match line.split():
            case ["format", name, *_] if name in _PLY_ORDERS:
                encoding = name
            case ["element", name, length] if length.isdecimal():
                elements.append(_Element(name, int(length), {}))
            case ["property", kind, name] if elements and kind in _PLY_TYPES:
                elements[-1].properties[name] = [kind]
            case ["property", "list", n, kind, name] if elements and {n, kind} <= _PLY_TYPES.keys():
                elements[-1].properties[name] = [n, kind]
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the invalid line {line!r:.80}")
    return encoding, [e for e in elements if e.length and e.properties], data[end.end() :]


def _ply_rows(elements: list[_Element], text: str) -> list[str]:
    """The lines of an ASCII body, which must be just what the header promises."""
    rows = [line for line in re.sub("#.*", "", text).split("\n") if line.strip()]
    if len(rows) != (promised := sum(element.length for element in elements)):
        raise ValueError(f"it has {len(rows)} lines of data where its header promises {promised}")
    remaining = iter(rows)
    for name, length, properties in elements:
        for number, row in zip(range(length), remaining, strict=False):
            words, at = row.split(), 0
            for types in properties.values():
                at += 1 + (int(words[at]) if len(types) == 2 and at < len(words) else 0)
            if at != len(words):
                raise ValueError(f"{name} {number} has {len(words)} numbers, not {at}: {row!r:.80}")
    return _numeric(rows)


def _load_ply(encoding: str, elements: list[_Element], body: bytes) -> dict[str, Any]:
    """Each element's table. Under other names, trimesh parses them without interpreting them."""
    from trimesh.exchange.ply import load_ply

    header = f"ply\nformat {encoding} 1.0\n"
    for name, length, properties in elements:
        header += f"element raw_{name} {length}\n"
        for label, types in properties.items():
            kinds = ["double"] * len(types) if encoding == "ascii" else types  # keep every digit
            header += f"property {'list ' * (len(types) - 1)}{' '.join(kinds)} {label}\n"
    file = io.BytesIO(f"{header}end_header\n".encode() + body)
    raw = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]
    return {element.name: raw[f"raw_{element.name}"]["data"] for element in elements}


def _load_ply_text(elements: list[_Element], rows: list[str]) -> dict[str, Any]:
    return _load_ply("ascii", elements, "\n".join(rows).encode())


def _load_ply_binary(encoding: str, elements: list[_Element], body: bytes) -> dict[str, Any]:
    """trimesh takes all lists to be as long as the first; mixed polygons reach it as text."""
    try:
        tables = _load_ply(encoding, elements, body)
        lists = [tables[e.name][n] for e in elements for n, t in e.properties.items() if t[1:]]
        if all((column["f0"] == column["f0"][0]).all() for column in lists):
            return tables
    except (ValueError, LookupError, TypeError):
        pass

    file = io.BytesIO(body)

    def take(count: int, kind: str) -> tuple[Any, ...]:
        layout = f"{_PLY_ORDERS[encoding]}{count}{_PLY_TYPES[kind]}"
        return struct.unpack(layout, file.read(min(struct.calcsize(layout), len(body))))

    rows = []
    for name, length, properties in elements:
        for number in range(length):
            row: list[Any] = []
            try:
                for types in properties.values():
                    row += take(1, types[0])
                    if types[1:]:
                        row += take(row[-1], types[1])
            except struct.error:
                raise ValueError(f"it is cut short at {name} {number} of {length}") from None
            rows.append(" ".join(map(repr, row)))
    if file.read().strip():
        raise ValueError("it has more data than its header promises")
    return _load_ply_text(elements, rows)


# STL


def _read_stl(data: bytes) -> _Polygons:
    from trimesh.exchange.stl import load_stl

    # Binary files may begin with "solid" too, so the length decides. A few bytes may trail.
    count = int.from_bytes(data[80:84], "little")
    if 0 <= len(data) - (size := 84 + 50 * count) < 50:
        data = bytes(80) + data[80:size]
    elif b"\0" in data:
        raise ValueError(
            f"it is not text, and has {len(data)} bytes where its header promises {size}"
        )
    else:
        text = _text(data)
        ends = re.findall(r"(?m)^[ \t]*(solid|end ?solid|facet)", text)
        if not ends or not ends[-1].startswith("end"):
            raise ValueError('it does not end with "endsolid"')
        lines = re.findall(r"(?m)^[ \t]*vertex((?:[ \t]+[^\s#]+){3})[ \t]*(?:#.*)?$", text)
        count = ends.count("facet")
        if len(lines) != 3 * count:
            raise ValueError(f"its {count} facets have {len(lines)} valid vertices, not 3 each")
        data = "\n".join(
            ["solid", *(f"vertex{line}" for line in _numeric(lines)), "endsolid"]
        ).encode()
    if not count:
        raise ValueError(_NO_FACES)
    vertices = load_stl(io.BytesIO(data))["vertices"]
    if len(vertices) != 3 * count:
        raise ValueError("a vertex is not three numbers")
    return _Polygons(vertices, np.arange(3 * count), np.full(count, 3))
