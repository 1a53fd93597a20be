"""Image files as linear float32 arrays, with row 0 on top."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import real_array
from . import oiio
from .tone_mapping import srgb_decode, srgb_encode

PathLike: TypeAlias = str | os.PathLike[str]
Image: TypeAlias = NDArray[np.float32]


class _Format(NamedTuple):
    types: tuple[str, ...]  # an array keeps its dtype if that is here, or else takes the first
    channels: Sequence[int] = (1, 2, 3, 4)
    attributes: Mapping[str, str | int] = {}


_LOSSLESS = {"compression": "zip"}
_JPEG = _Format(("uint8",), (1, 3), {"compression": "jpeg:95", "jpeg:subsampling": "4:4:4"})
_TIFF = _Format(("float32", "uint8", "uint16"), attributes={"tiff:write_exif": 0})
_FORMATS = {
    ".exr": _Format(("float32",), range(1, 10_000), _LOSSLESS),
    ".png": _Format(("uint8", "uint16")),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".hdr": _Format(("float32",), (3,)),
    ".pfm": _Format(("float32",), (1, 3)),
    ".bmp": _Format(("uint8",), (1, 3, 4)),
    ".tga": _Format(("uint8",), (1, 3, 4)),
}
_CHANNELS = {1: "Y", 2: "YA", 3: "RGB", 4: "RGBA"}
_CODE_TYPES = ("uint8", "uint16")
_FLOAT_TYPES = ("half", "float", "double")
_VECTOR_LAYERS = ("xyz", "position", "normal")  # channels X, Y, Z instead of R, G, B
_LAYERS = "caustica:layers"  # their names and order, which EXR itself would sort
_MAX_EXACT_INTEGER = 2**24  # in float32


def read_image(path: PathLike, *, srgb: bool | None = None) -> Image:
    """Read a picture as linear float32.

    The shape is (height, width) for grey, and otherwise ends in 2 (grey and alpha), 3 (RGB) or
    4 (RGBA); or in any number, for an EXR whose only layer has more. Integer files are scaled to
    0-1 and sRGB-decoded, and float files are taken as linear, unless `srgb` says otherwise:
    `srgb=False` reads data such as a normal map. Alpha is never decoded, and colours are never
    multiplied or divided by it.
    """
    return _squeezed(_read(as_path(path), srgb)[0])


def read_rgb(path: PathLike, *, srgb: bool | None = None) -> Image:
    """As `read_image`, but always (height, width, 3): grey is repeated and alpha dropped."""
    pixels, colors = _read(as_path(path), srgb)
    if colors not in (1, 3):
        count = "two" if colors == 2 else colors
        raise ValueError(f"image '{path}' has {count} colour channels, so is neither grey nor RGB")
    return np.ascontiguousarray(pixels[..., [0, 1, 2] if colors == 3 else [0, 0, 0]])


def read_texels(path: PathLike) -> NDArray[Any]:
    """(height, width, 4) RGBA codes or floats. As in any model, Exif's rotation is ignored."""
    with oiio.reading(as_path(path)) as file:
        colors, alpha = _picture_channels(file)
        stored = file.type_of(colors[0])
        kind = "float" if stored in _FLOAT_TYPES else "uint8" if stored == "uint8" else "uint16"
        pixels = file.read((colors * 3)[:3] + alpha, kind, upright=False)
    opaque = 1 if kind == "float" else np.iinfo(pixels.dtype).max
    return pixels if alpha else np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=opaque)


def read_layers(path: PathLike) -> dict[str, NDArray[Any]]:
    """Every layer of an EXR file by name, with the values that the file holds.

    Channels "normal.X", "normal.Y" and "normal.Z" make the layer "normal"; R, G and B make
    "rgb"; Z is "depth" and A is "alpha". A layer of one channel has shape (height, width).
    """
    with oiio.reading(as_path(path)) as file:
        if not file.is_exr:
            raise ValueError(f"'{path}' is not an EXR file, so has no layers; use read_image")
        floats = file.read(range(len(file.names)), "float")
        layers = {}
        for name, channels in _layers_as_written(file).items():
            whole = all(file.type_of(channel) == "uint" for channel in channels)
            layers[name] = _squeezed(
                file.read(channels, "uint") if whole else floats[..., channels]
            )
        return layers


def read_metadata(path: PathLike) -> dict[str, Any]:
    """The attributes in a file's header, under OpenImageIO's names. No pixels are decoded."""
    with oiio.reading(as_path(path)) as file:
        return {attribute.name: attribute.value for attribute in file.spec.extra_attribs}


def write_image(path: PathLike, array: ArrayLike, *, srgb: bool | None = None) -> Path:
    """Write a picture, shaped as `read_image` returns it, in the format that the extension names.

    EXR, TIFF and PFM hold float32 exactly. PNG and JPEG are clipped to 0-1 and sRGB-encoded,
    unless `srgb=False`. Values are linear, except that uint8 and uint16 arrays are taken to be
    what an integer file holds: a PNG stores them unchanged. The file appears whole or not at all.
    """
    path = as_path(path)
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise ValueError(
            f"cannot write '{path}': the extension must be one of {', '.join(_FORMATS)}"
        )
    _check_srgb(srgb)
    pixels = real_array("array", array)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in kind.channels or not pixels.size:
        raise ValueError(
            f"array for '{path}' must have shape (height, width, channels), none zero, with "
            f"{' or '.join(map(str, kind.channels[:4]))} channels, not {np.shape(array)}"
        )
    names = _CHANNELS.get(pixels.shape[2]) or _channel_names("spectral", pixels.shape[2])
    with np.errstate(all="ignore"):
        stored = _stored(path, pixels, kind, len(names) - (names[-1] == "A"), srgb)
    oiio.write(path, stored, list(names), kind.attributes)
    return path


def write_layers(
    path: PathLike,
    layers: Mapping[str, ArrayLike],
    metadata: Mapping[str, str] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
) -> Path:
    """Write arrays of one height and width as the float32 layers of an EXR; see `read_layers`.

    `labels` describes the channels of some layers, in their names.
    """
    path = as_path(path)
    if path.suffix.lower() != ".exr":
        raise ValueError(f"cannot write layers to '{path}': the extension must be .exr")
    arrays = {name: real_array(f"layer {name!r}", layer) for name, layer in layers.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    if len({shape[:2] for shape in shapes.values()}) != 1 or not all(
        len(shape) in (2, 3) and all(shape) for shape in shapes.values()
    ):
        raise ValueError(f"layers must be images of one height and width, not {shapes}")
    channels = {}
    for name, array in arrays.items():
        if array.dtype.kind in "iu" and max(-int(array.min()), array.max()) > _MAX_EXACT_INTEGER:
            raise ValueError(f"layer {name!r} has integers beyond {_MAX_EXACT_INTEGER:,}")
        channels[name] = _channel_names(
            name, np.atleast_3d(array).shape[2], (labels or {}).get(name, ())
        )
    names = [channel for layer in channels.values() for channel in layer]
    if len(set(names)) < len(names):
        raise ValueError(f"layers {list(arrays)} would share channel names")
    with np.errstate(all="ignore"):
        pixels = np.concatenate([np.atleast_3d(a) for a in arrays.values()], 2, dtype=np.float32)
    oiio.write(
        path, pixels, names, {**_LOSSLESS, _LAYERS: json.dumps(channels), **(metadata or {})}
    )
    return path


def as_path(path: PathLike) -> Path:
    """`path` as a `Path` that OpenImageIO can be given."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    result = Path(os.path.expanduser(path))
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in str(result)):
        raise ValueError(f"path {str(result)!r} must be valid Unicode with no null character")
    return result


def _check_srgb(srgb: object) -> None:
    if not isinstance(srgb, bool | np.bool_ | None):
        raise TypeError(f"srgb must be True, False or None, not {srgb!r}")


def _squeezed(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _read(path: Path, srgb: bool | None) -> tuple[Image, int]:
    """A file's picture, and how many of its channels come before alpha."""
    _check_srgb(srgb)
    with oiio.reading(path) as file:
        colors, alpha = _picture_channels(file)
        stored = file.type_of(colors[0])
        if file.is_exr and stored == "uint":  # ids, not fractions of the type's range
            pixels = file.read(colors + alpha, stored).astype(np.float32)
        else:
            pixels = file.read(colors + alpha, stored if stored in _CODE_TYPES else "float")
    if srgb is None:
        srgb = not file.is_exr and stored not in _FLOAT_TYPES
    return _linear(pixels, len(colors), srgb), len(colors)


def _picture_channels(file: oiio.Reader) -> tuple[list[int], list[int]]:
    """The indices of the colour channels, and of alpha if there is one."""
    names = file.names
    if not file.is_exr:  # grey or RGB, then alpha
        colors = 1 if len(names) < 3 else 3
        return list(range(colors)), [colors] if len(names) > colors else []
    layers = _layers(names)
    alpha = layers.pop("alpha", [])
    for name in ("rgb", "Y"):
        if name in layers and "RY" not in layers:
            return layers[name], alpha
    if not layers:
        return alpha, []
    channels, *others = layers.values()
    if others:
        raise ValueError(
            f"image '{file.path}' has no R, G and B channels; "
            f"read_layers gives its layers: {', '.join(layers)}"
        )
    return (channels, []) if len(channels) > 4 else (channels[:3], channels[3:] or alpha)


def _linear(pixels: NDArray[Any], colors: int, srgb: bool) -> Image:
    """Codes or floats as new float32 values, with the first `colors` channels decoded if `srgb`."""
    if pixels.dtype.name in _CODE_TYPES:
        table = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1)
        result: Image = (srgb_decode(table) if srgb else table).astype(np.float32)[pixels]
        result[..., colors:] = table[pixels[..., colors:]]
        return result
    with np.errstate(all="ignore"):
        result = pixels.astype(np.float32)
        if srgb:
            result[..., :colors] = srgb_decode(result[..., :colors])
    return result


def _stored(
    path: Path, pixels: NDArray[Any], kind: _Format, colors: int, srgb: bool | None
) -> NDArray[Any]:
    """The numbers that go into the file."""
    is_codes = pixels.dtype.name in _CODE_TYPES
    if is_codes and pixels.dtype.name in kind.types:
        return pixels.astype(pixels.dtype.name)  # in native byte order
    values = _linear(pixels, colors, is_codes and srgb is not False)
    is_8_bit, is_hdr = kind.types[0] == "uint8", kind is _FORMATS[".hdr"]
    if (is_8_bit or is_hdr) and np.isnan(values).any():
        row, column, _ = np.argwhere(np.isnan(values))[0]
        raise ValueError(
            f"'{path}' cannot hold the NaN at row {row}, column {column}; "
            "write an EXR, or use np.nan_to_num"
        )
    if is_8_bit if srgb is None else srgb:
        values[..., :colors] = srgb_encode(values[..., :colors])
    if is_8_bit:
        return np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)
    return np.clip(values, 0, 1e38) if is_hdr else values  # RGBE has no sign or infinity


def _channel_names(layer: str, count: int, labels: Sequence[str] = ()) -> list[str]:
    if len(labels) == count:  # a dot would start a layer, and a name has at most 255 bytes
        return [f"{layer}.{i:04} {label.replace('.', ',')[:40]}" for i, label in enumerate(labels)]
    if count == 1:
        return [{"depth": "Z", "alpha": "A"}.get(layer, layer)]
    if count > 4:
        return [f"{layer}.{index:04}" for index in range(count)]  # EXR sorts channels by name
    letters = "XYZ" if count <= 3 and layer.endswith(_VECTOR_LAYERS) else "RGBA"
    return [letter if layer == "rgb" else f"{layer}.{letter}" for letter in letters[:count]]


def _layers(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Channel indices by layer. OpenImageIO has already put each layer's channels in order."""
    plain = {"R": "rgb", "G": "rgb", "B": "rgb", "A": "alpha", "Z": "depth"}
    if {"X", "Y", "Z"} <= set(names):
        plain |= dict.fromkeys("XYZ", "xyz")
    layers: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        layer = name.rpartition(".")[0] or plain.get(name.upper(), name)
        layers.setdefault(layer, []).append(index)
    return layers


def _layers_as_written(file: oiio.Reader) -> dict[str, list[int]]:
    """By the record that `write_layers` keeps, unless another program has changed the channels."""
    place = {name: index for index, name in enumerate(file.names)}
    try:
        record = json.loads(file.spec.get_string_attribute(_LAYERS))
        layers = {layer: [place.pop(name) for name in names] for layer, names in record.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return _layers(file.names)
    return _layers(file.names) if place or not all(layers.values()) else layers
