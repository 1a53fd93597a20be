"""A glTF or GLB file: its JSON, and the bytes and arrays that it refers to."""

from __future__ import annotations

import base64
import binascii
import errno
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from ...base.values import Floats
from ..folder import Folder
from ..geometry import Ints
from .entry import Entry

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_INDICES = {code: kind for code, kind in _COMPONENTS.items() if "u" in kind}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

# Accessors may overlap or have no data, so a small file could ask for any amount of memory.
_FREE_VALUES, _VALUES_PER_BYTE = 20_000_000, 64


class Document:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        text, self._binary = _chunks(data) if data.startswith(b"glTF") else (data, None)
        try:
            self.root = Entry(json.loads(text))
        except RecursionError:
            raise ValueError("its JSON is nested too deeply") from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"it is neither GLB nor valid JSON: {error}") from None
        asset = self.root.child("asset")
        if not asset.text("version").startswith("2.") or asset.text("minVersion", "2.0") != "2.0":
            version = asset.text("minVersion", asset.text("version"))
            raise ValueError(f"it is glTF {version:.20}, and only 2.0 is supported")
        self.path, self._folder = path, Folder(path)
        self._allowance = _FREE_VALUES + _VALUES_PER_BYTE * len(data)
        self._tables: dict[str, list[Entry]] = {}
        self._sources: dict[str | Path, memoryview] = {}
        self._arrays: dict[Entry, Floats] = {}
        for entry in (*self["buffers"], *self["images"]):  # refused whether it is used or not
            if "uri" in entry and not _is_data(entry.text("uri")):
                self._folder.resolve(entry.text("uri"))

    def __getitem__(self, name: str) -> list[Entry]:
        """One of the top-level lists."""
        if name not in self._tables:
            self._tables[name] = self.root.children(name)
        return self._tables[name]

    def spend(self, values: int, where: str) -> None:
        """Counts numbers that are about to be made."""
        self._allowance -= values
        if self._allowance < 0:
            raise ValueError(f"{where} asks for far more data than the file holds")

    def fetch(self, entry: Entry) -> memoryview:
        """The bytes at a buffer's or an image's URI."""
        uri = entry.text("uri")
        source = uri if _is_data(uri) else self._folder.resolve(uri)
        if source not in self._sources:
            if isinstance(source, str):
                data = _embedded(source, entry.where)
            elif path := source if source.is_file() else self._near(source):
                data = path.read_bytes()
                self._allowance += _VALUES_PER_BYTE * len(data)
            else:
                raise FileNotFoundError(errno.ENOENT, f"{self.path} needs the file", str(source))
            self._sources[source] = memoryview(data)
        return self._sources[source]

    def _near(self, source: Path) -> Path | None:
        return self._folder.find(str(source.relative_to(self._folder.root)))

    def view(self, user: Entry) -> memoryview:
        """The bytes of the buffer view that `user` names."""
        view = user.pick("bufferView", self["bufferViews"])
        buffer = view.pick("buffer", self["buffers"])
        data = self._binary
        if "uri" in buffer or data is None or view.integer("buffer"):
            data = self.fetch(buffer)
        if len(data) < (size := buffer.integer("byteLength")):
            raise ValueError(f"{buffer.where} has {len(data):,} bytes, but claims {size:,}")
        start = view.integer("byteOffset", 0)
        if (end := start + view.integer("byteLength")) > size:
            raise ValueError(f"{view.where} ends at byte {end:,} of a buffer of {size:,}")
        return data[start:end]

    def array(self, user: Entry, key: str, *types: str) -> Floats:
        """(count, components), from the accessor that `key` names. It must not be changed."""
        accessor = user.pick(key, self["accessors"])
        width = accessor.choice("type", {name: _WIDTHS[name] for name in types})
        if accessor not in self._arrays:
            self._arrays[accessor] = self._decoded(accessor, width)
        return self._arrays[accessor]

    def indices(self, user: Entry, key: str, kind: str, limit: int) -> Ints:
        user.pick(key, self["accessors"]).choice("componentType", _INDICES)
        values = self.array(user, key, kind)
        if values.max() >= limit:
            raise ValueError(f"{user.where}.{key} has the index {values.max():.0f} of {limit}")
        return values.astype(np.int64)

    def _decoded(self, accessor: Entry, width: int) -> Floats:
        kind = np.dtype(accessor.choice("componentType", _COMPONENTS))
        count = accessor.integer("count", low=1)
        stored = self._strided(accessor, kind, count, width) if "bufferView" in accessor else 0
        self.spend(count * width, accessor.where)
        values = np.empty((count, width))
        values[:] = stored
        if "sparse" in accessor:
            sparse = accessor.child("sparse")
            changed, places = sparse.integer("count", low=1), sparse.child("indices")
            index_kind = np.dtype(places.choice("componentType", _INDICES))
            rows = self._strided(places, index_kind, changed, 1).ravel()
            if rows.max() >= count:
                raise ValueError(f"{places.where} has the index {rows.max()} of {count}")
            values[rows] = self._strided(sparse.child("values"), kind, changed, width)
        if accessor.flag("normalized") and kind.kind != "f":
            values = np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def _strided(self, user: Entry, kind: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        data, size = self.view(user), kind.itemsize * width
        view = user.pick("bufferView", self["bufferViews"])
        stride, start = view.integer("byteStride", 0) or size, user.integer("byteOffset", 0)
        if not size <= stride <= 252:
            raise view.error("byteStride", f"from {size} to 252")
        if (end := start + (count - 1) * stride + size) > len(data):
            raise ValueError(f"{user.where} needs {end:,} bytes, but its view has {len(data):,}")
        return np.ndarray((count, width), kind, data, start, (stride, kind.itemsize))


def _is_data(uri: str) -> bool:
    return uri[:5].lower() == "data:"


def _embedded(uri: str, where: str) -> bytes:
    header, _, content = uri.partition(",")
    data = unquote_to_bytes(content)
    try:
        return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
    except binascii.Error:
        raise ValueError(f"{where}.uri is not valid base64") from None


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """The JSON and the binary buffer of a GLB."""
    if len(data) < 20:
        raise ValueError("it is cut short in its header")
    version, size = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise ValueError(f"it is GLB version {version}, and only 2 is supported")
    if size > len(data):
        raise ValueError(f"it has {len(data):,} bytes where its header promises {size:,}")
    chunks: dict[bytes, memoryview] = {}
    rest = memoryview(data)[12:size]
    while len(rest) >= 8 and len(chunks) < 2:  # any after these belong to extensions
        length, kind = struct.unpack_from("<I4s", rest)
        if length > len(rest) - 8:
            raise ValueError(f"a chunk claims {length:,} bytes where {len(rest) - 8:,} are left")
        chunks.setdefault(kind, rest[8 : 8 + length])
        rest = rest[8 + length :]
    if b"JSON" not in chunks:
        raise ValueError("it has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")
