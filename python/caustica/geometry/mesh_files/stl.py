"""The reader for ASCII and binary STL files."""

from __future__ import annotations

import io
import re

import numpy as np

from .parsing import NO_FACES, Polygons, lowercase_text, validate_numbers

# The binary layout, in bytes: a comment, a uint32 facet count, and the facets.
_COMMENT_SIZE, _HEADER_SIZE, _FACET_SIZE = 80, 84, 50


def read_stl(data: bytes) -> Polygons:
    from trimesh.exchange.stl import load_stl

    # Binary files may begin with "solid" too, so detect them by size, allowing trailing bytes.
    count = int.from_bytes(data[_COMMENT_SIZE:_HEADER_SIZE], "little")
    if 0 <= len(data) - (size := _HEADER_SIZE + _FACET_SIZE * count) < _FACET_SIZE:
        data = bytes(_COMMENT_SIZE) + data[_COMMENT_SIZE:size]
    elif b"\0" in data:
        raise ValueError(
            f"it is not text, and has {len(data)} bytes where its header promises {size}"
        )
    else:
        text = lowercase_text(data)
        keywords = re.findall(r"(?m)^[ \t]*(solid|end ?solid|facet)", text)
        if not keywords or not keywords[-1].startswith("end"):
            raise ValueError('it does not end with "endsolid"')
        lines = re.findall(r"(?m)^[ \t]*vertex((?:[ \t]+[^\s#]+){3})[ \t]*(?:#.*)?$", text)
        count = keywords.count("facet")
        if len(lines) != 3 * count:
            raise ValueError(f"its {count} facets have {len(lines)} valid vertices, not 3 each")
        data = "\n".join(
            ["solid", *(f"vertex{line}" for line in validate_numbers(lines)), "endsolid"]
        ).encode()
    if not count:
        raise ValueError(NO_FACES)
    vertices = load_stl(io.BytesIO(data))["vertices"]
    if len(vertices) != 3 * count:
        raise ValueError("a vertex is not three numbers")
    return Polygons(vertices, np.arange(3 * count), np.full(count, 3))
