"""Image file I/O. Images are linear float32 arrays with row 0 at the top."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import real_array
from . import exr_layers, oiio
from .tone_mapping import srgb_decode, srgb_encode

PathLike: TypeAlias = str | os.PathLike[str]
Image: TypeAlias = NDArray[np.float32]


class _Format(NamedTuple):
    """What a file format can store."""

    types: tuple[str, ...]  # dtypes stored as they are; any other is converted to the first
    channels: Sequence[int] = (1, 2, 3, 4)  # the supported channel counts
    attributes: Mapping[str, str | int] = {}  # OpenImageIO output settings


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
_QUANTISED_TYPES = ("uint8", "uint16")  # hold quantised values, by default sRGB-encoded
_FLOAT_TYPES = ("half", "float", "double")
_MAX_EXACT_INTEGER = 2**24  # in float32
_MAX_RGBE = 1e38  # just below 2¹²⁷, the limit of the shared exponent


def read_image(path: PathLike, *, srgb: bool | None = None) -> Image:
    """Read an image file as linear float32.

    Integer files are scaled to [0, 1]. Alpha is never sRGB-decoded, and colours are neither
    multiplied nor divided by it.

    Parameters
    ----------
    path : str or path-like
        A file in any format that OpenImageIO reads.
    srgb : bool, optional
        Whether the colours are sRGB-encoded. By default, integer files are and floating-point files
        are not. Pass False for non-colour data, such as a normal map.

    Returns
    -------
    ndarray of float32
        Shape (height, width) for grey. Otherwise (height, width, channels), with 2 channels for
        grey and alpha, 3 for RGB, 4 for RGBA, or more for an EXR whose only layer has more.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is truncated, corrupt or not an image.
    """
    return _squeeze_channel(_read(as_path(path), srgb)[0])


def read_rgb(path: PathLike, *, srgb: bool | None = None) -> Image:
    """Read an image file as linear RGB, replicating grey and dropping alpha.

    Parameters
    ----------
    path : str or path-like
        A grey or RGB file, with or without alpha.
    srgb : bool, optional
        As for `read_image`.

    Returns
    -------
    ndarray of float32, shape (height, width, 3)
    """
    pixels, color_count = _read(as_path(path), srgb)
    if color_count not in (1, 3):
        count = "two" if color_count == 2 else color_count
        raise ValueError(f"image '{path}' has {count} colour channels, so is neither grey nor RGB")
    return np.ascontiguousarray(pixels[..., [0, 1, 2] if color_count == 3 else [0, 0, 0]])


def read_texels(path: PathLike) -> NDArray[Any]:
    """Read a texture as undecoded RGBA, (height, width, 4) uint8, uint16 or float32.

    The Exif orientation is ignored, as model formats expect.
    """
    with oiio.reading(as_path(path)) as file:
        colors, alpha = _color_and_alpha_channels(file)
        stored = file.type_of(colors[0])
        type_name = (
            "float" if stored in _FLOAT_TYPES else "uint8" if stored == "uint8" else "uint16"
        )
        pixels = file.read((colors * 3)[:3] + alpha, type_name, upright=False)
    opaque = 1 if type_name == "float" else np.iinfo(pixels.dtype).max
    return pixels if alpha else np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=opaque)


def read_layers(path: PathLike) -> dict[str, NDArray[Any]]:
    """Read every layer of an EXR file, without conversion.

    The channels "normal.X", "normal.Y" and "normal.Z" form the layer "normal", and so on. R, G and
    B form "rgb", Z is "depth" and A is "alpha".

    Parameters
    ----------
    path : str or path-like
        An EXR file.

    Returns
    -------
    dict of str to ndarray
        Each layer as float32, or uint32 if it is stored so. The shape is (height, width, channels),
        or (height, width) for a single channel.

    Raises
    ------
    ValueError
        If the file is not a readable EXR.
    """
    with oiio.reading(as_path(path)) as file:
        if not file.is_exr:
            raise ValueError(f"'{path}' is not an EXR file, so has no layers; use read_image")
        floats = file.read(range(len(file.names)), "float")
        layers = {}
        for name, channels in exr_layers.layers_of(file).items():
            is_uint = all(file.type_of(channel) == "uint" for channel in channels)
            layers[name] = _squeeze_channel(
                file.read(channels, "uint") if is_uint else floats[..., channels]
            )
        return layers


def read_metadata(path: PathLike) -> dict[str, Any]:
    """Read the attributes in an image file's header, without decoding any pixels.

    Parameters
    ----------
    path : str or path-like
        A file in any format that OpenImageIO reads.

    Returns
    -------
    dict
        The attributes, under OpenImageIO's names.
    """
    with oiio.reading(as_path(path)) as file:
        return {attribute.name: attribute.value for attribute in file.spec.extra_attribs}


def write_image(path: PathLike, array: ArrayLike, *, srgb: bool | None = None) -> Path:
    """Write an image file atomically.

    EXR, TIFF and PFM store float32 exactly. PNG, JPEG, BMP and TGA are clipped to [0, 1] and
    quantised to 8 bits.

    Parameters
    ----------
    path : str or path-like
        The extension selects the format: .exr, .tif, .tiff, .pfm, .hdr, .png, .jpg, .jpeg, .bmp or
        .tga.
    array : array_like, shape (height, width) or (height, width, channels)
        Linear values, with channels as `read_image` returns them. uint8 and uint16 arrays are taken
        to be sRGB-encoded already: PNG and TIFF store them unchanged.
    srgb : bool, optional
        Whether to apply the sRGB transfer function. By default, only for the 8-bit formats.

    Returns
    -------
    Path
        The file written.

    Raises
    ------
    ValueError
        If the extension is unknown, or the format cannot store the array's channels or a NaN.
    OSError
        If writing fails. An existing file is then left intact.
    """
    path = as_path(path)
    file_format = _FORMATS.get(path.suffix.lower())
    if file_format is None:
        raise ValueError(
            f"cannot write '{path}': the extension must be one of {', '.join(_FORMATS)}"
        )
    _check_srgb(srgb)
    pixels = real_array("array", array)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in file_format.channels or not pixels.size:
        raise ValueError(
            f"array for '{path}' must have shape (height, width, channels), none zero, with "
            f"{' or '.join(map(str, file_format.channels[:4]))} channels, not {np.shape(array)}"
        )
    names = _CHANNELS.get(pixels.shape[2]) or exr_layers.channel_names("spectral", pixels.shape[2])
    with np.errstate(all="ignore"):
        stored = _to_storage(path, pixels, file_format, len(names) - (names[-1] == "A"), srgb)
    oiio.write(path, stored, list(names), file_format.attributes)
    return path


def write_layers(
    path: PathLike,
    layers: Mapping[str, ArrayLike],
    metadata: Mapping[str, str] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
) -> Path:
    """Write arrays as the float32 layers of an EXR file, which `read_layers` reads back.

    Parameters
    ----------
    path : str or path-like
        Must end in .exr.
    layers : mapping of str to array_like
        Arrays of shape (height, width) or (height, width, channels), all of one height and width.
    metadata : mapping of str to str, optional
        Attributes for the header.
    labels : mapping of str to sequence of str, optional
        For some layers, a label for each channel, which becomes part of the channel's name.

    Returns
    -------
    Path
        The file written.

    Raises
    ------
    ValueError
        If the sizes differ, channel names collide, or an integer exceeds 2²⁴ in magnitude.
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
        channels[name] = exr_layers.channel_names(
            name, np.atleast_3d(array).shape[2], (labels or {}).get(name, ())
        )
    names = [channel for layer in channels.values() for channel in layer]
    if len(set(names)) < len(names):
        raise ValueError(f"layers {list(arrays)} would share channel names")
    with np.errstate(all="ignore"):
        pixels = np.concatenate([np.atleast_3d(a) for a in arrays.values()], 2, dtype=np.float32)
    oiio.write(
        path, pixels, names, {**_LOSSLESS, **exr_layers.manifest(channels), **(metadata or {})}
    )
    return path


def as_path(path: PathLike) -> Path:
    """Validate a `path` argument for OpenImageIO, and expand a leading ~."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    result = Path(os.path.expanduser(path))
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in str(result)):
        raise ValueError(f"path {str(result)!r} must be valid Unicode with no null character")
    return result


def _check_srgb(srgb: object) -> None:
    if not isinstance(srgb, bool | np.bool_ | None):
        raise TypeError(f"srgb must be True, False or None, not {srgb!r}")


def _squeeze_channel(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _read(path: Path, srgb: bool | None) -> tuple[Image, int]:
    """The linear image in a file, and its number of colour (non-alpha) channels."""
    _check_srgb(srgb)
    with oiio.reading(path) as file:
        colors, alpha = _color_and_alpha_channels(file)
        stored = file.type_of(colors[0])
        if file.is_exr and stored == "uint":  # ids, which must not be normalised
            pixels = file.read(colors + alpha, stored).astype(np.float32)
        else:
            pixels = file.read(colors + alpha, stored if stored in _QUANTISED_TYPES else "float")
    if srgb is None:
        srgb = not file.is_exr and stored not in _FLOAT_TYPES
    return _to_linear(pixels, len(colors), srgb), len(colors)


def _color_and_alpha_channels(file: oiio.Reader) -> tuple[list[int], list[int]]:
    """The indices of the colour channels, and a list with that of alpha, if present."""
    names = file.names
    if not file.is_exr:  # grey or RGB, then alpha
        color_count = 1 if len(names) < 3 else 3
        return list(range(color_count)), [color_count] if len(names) > color_count else []
    layers = exr_layers.group_channels(names)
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


def _to_linear(pixels: NDArray[Any], color_count: int, srgb: bool) -> Image:
    """Convert to new float32 values, and sRGB-decode the colour channels if `srgb`."""
    if pixels.dtype.name in _QUANTISED_TYPES:
        table = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1)
        result: Image = (srgb_decode(table) if srgb else table).astype(np.float32)[pixels]
        result[..., color_count:] = table[pixels[..., color_count:]]
        return result
    with np.errstate(all="ignore"):
        result = pixels.astype(np.float32)
        if srgb:
            result[..., :color_count] = srgb_decode(result[..., :color_count])
    return result


def _to_storage(
    path: Path, pixels: NDArray[Any], file_format: _Format, color_count: int, srgb: bool | None
) -> NDArray[Any]:
    """Convert pixels to the type and encoding that the file stores."""
    is_quantised = pixels.dtype.name in _QUANTISED_TYPES
    if is_quantised and pixels.dtype.name in file_format.types:
        return pixels.astype(pixels.dtype.name)  # in native byte order
    values = _to_linear(pixels, color_count, is_quantised and srgb is not False)
    is_8_bit, is_hdr = file_format.types[0] == "uint8", file_format is _FORMATS[".hdr"]
    if (is_8_bit or is_hdr) and np.isnan(values).any():
        row, column, _ = np.argwhere(np.isnan(values))[0]
        raise ValueError(
            f"'{path}' cannot hold the NaN at row {row}, column {column}; "
            "write an EXR, or use np.nan_to_num"
        )
    if is_8_bit if srgb is None else srgb:
        values[..., :color_count] = srgb_encode(values[..., :color_count])
    if is_8_bit:
        return np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)
    return np.clip(values, 0, _MAX_RGBE) if is_hdr else values  # RGBE has no sign or infinity
