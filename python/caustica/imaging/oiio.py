"""Named channels to and from files through OpenImageIO, with its failures made exceptions."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import secrets
import shutil
import stat
import struct
import sys
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from OpenImageIO import ImageInput, ImageSpec

# A header is believed up to _SMALL values; beyond, only if the file could hold that many.
_SMALL = 2**27
_MAX_VALUES = 2**32
_MAX_VALUES_PER_BYTE = 2**15  # a blank 1-bit palette PNG reaches 25,000

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_MAX_SIDE = 1_000_000  # libpng's limit

_lock = threading.RLock()  # held while a file is open, so that no fork lands in the middle
_paused: dict[str, int] = {}


def _before_fork() -> None:
    """Empty both thread pools: a child would wait for ever on workers that it did not inherit."""
    _lock.acquire()
    oiio = sys.modules.get("OpenImageIO")
    if oiio is not None:
        for name, no_workers in (("threads", 1), ("exr_threads", -1)):
            _paused[name] = oiio.get_int_attribute(name)
            oiio.attribute(name, no_workers)
        oiio.ImageOutput.create("exr")  # OpenEXR's pool is resized only when next used


def _after_fork() -> None:
    while _paused:
        sys.modules["OpenImageIO"].attribute(*_paused.popitem())
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


class Reader:
    """The first image in an open file, at full resolution."""

    def __init__(self, path: Path, file: ImageInput) -> None:
        self.path = path
        self.spec: ImageSpec = file.spec()
        self.is_exr = file.format_name() == "openexr"
        self.names: tuple[str, ...] = self.spec.channelnames
        self._file = file

    def type_of(self, channel: int) -> str:
        """OpenImageIO's name for how a channel is stored: "uint8", "half", "float"..."""
        return str(self.spec.channelformat(channel))

    def read(self, channels: Sequence[int], type_name: str, upright: bool = True) -> NDArray[Any]:
        """(height, width, channels), turned as its metadata says if `upright`. It fills the
        display window.

        OpenImageIO scales integers that it converts, so that their full range is 0 to 1.
        """
        spec, first, end = self.spec, min(channels), max(channels) + 1
        if spec.deep or spec.depth > 1:
            raise _unreadable(self.path, "deep and volume images are not supported")
        self._check_size(spec.width, spec.height, end - first)
        pixels = self._file.read_image(0, 0, first, end, type_name)
        # A truncated JPEG gives pixels, the missing ones grey, and an error beside them.
        if (error := self._file.geterror()) or pixels is None:
            raise _unreadable(self.path, error)
        pixels = pixels.reshape(spec.height, spec.width, -1)
        if list(channels) != list(range(first, end)):
            pixels = pixels[..., [channel - first for channel in channels]]
        if self.is_exr:
            return self._in_display_window(pixels)
        return _upright(pixels, spec.get_int_attribute("Orientation", 1) if upright else 1)

    def _check_size(self, width: int, height: int, channels: int) -> None:
        size = self.path.stat().st_size
        limit = min(max(_SMALL, size * _MAX_VALUES_PER_BYTE), _MAX_VALUES)
        if min(width, height) < 1 or width * height * channels > limit:
            raise _unreadable(self.path, f"{size:,} bytes claim {width:,} x {height:,} pixels")

    def _in_display_window(self, pixels: NDArray[Any]) -> NDArray[Any]:
        spec = self.spec
        x, y = spec.x - spec.full_x, spec.y - spec.full_y
        height, width = spec.full_height, spec.full_width
        if (y, x, height, width) == (0, 0, spec.height, spec.width):
            return pixels
        self._check_size(width, height, pixels.shape[2])
        window = np.zeros((height, width, pixels.shape[2]), pixels.dtype)
        inside = pixels[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        window[max(y, 0) :, max(x, 0) :][: inside.shape[0], : inside.shape[1]] = inside
        return window


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo a TIFF or Exif orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def _unreadable(path: Path, reason: str) -> ValueError:
    return ValueError(f"cannot read image '{path}': {_first_line(reason)}")


def _first_line(reason: str) -> str:
    return reason.strip().partition("\n")[0] or "unknown error"


def _check_png(path: Path) -> None:
    """Find a cut or damaged PNG before libpng does, as libpng also complains on stderr."""
    with path.open("rb") as file:
        if file.read(8) != _PNG_SIGNATURE:
            return
        rest = memoryview(file.read())
    while len(rest) >= 12:
        length, kind = struct.unpack_from(">I4s", rest)
        if len(rest) < length + 12:
            break
        (checksum,) = struct.unpack_from(">I", rest, length + 8)
        optional = re.fullmatch(rb"[a-z][a-zA-Z][A-Z][a-zA-Z]", kind)  # libpng skips bad ones
        if not optional and zlib.crc32(rest[4 : length + 8]) != checksum:
            raise _unreadable(path, "the PNG data is damaged")
        if kind == b"IHDR" and length >= 8:
            width, height = struct.unpack_from(">II", rest, 8)
            if not 0 < min(width, height) <= max(width, height) <= _PNG_MAX_SIDE:
                raise _unreadable(path, f"it claims {width:,} x {height:,} pixels")
        if kind == b"IEND":
            return
        rest = rest[length + 12 :]
    raise _unreadable(path, "the file is truncated")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Reader]:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not status.st_size:
        raise _unreadable(path, "the file is empty")
    _check_png(path)
    with _lock:
        import OpenImageIO as oiio

        config = oiio.ImageSpec()
        config.attribute("oiio:UnassociatedAlpha", 1)  # or colours come multiplied by alpha
        file = None
        try:
            file = oiio.ImageInput.open(str(path), config)
            if file is None:
                raise _unreadable(path, oiio.geterror())
            yield Reader(path, file)
        except UnicodeDecodeError:  # a name, or a message that quotes one
            raise _unreadable(path, "the header is damaged") from None
        finally:
            if file is not None:
                file.close()


def write(
    path: Path, pixels: NDArray[Any], names: Sequence[str], attributes: Mapping[str, str | int]
) -> None:
    """Store (height, width, channels) as they are, in the format that the extension names."""
    with _replacing(path) as temporary, _lock:
        import OpenImageIO as oiio

        height, width, channels = pixels.shape
        stored = "float" if pixels.dtype == np.float32 else pixels.dtype.name
        spec = oiio.ImageSpec(width, height, channels, stored)
        spec.channelnames = tuple(names)
        spec.alpha_channel = names.index("A") if "A" in names else -1
        spec.attribute("oiio:UnassociatedAlpha", 1)  # or colours are divided by alpha
        for name, value in attributes.items():
            spec.attribute(name, value)
        file = oiio.ImageOutput.create(temporary.suffix[1:])
        if file is None:
            raise OSError(f"cannot write image '{path}': {_first_line(oiio.geterror())}")
        if file.format_name() == "jpeg":  # on a full disk, libjpeg would end the process
            _check_room(temporary, 2 * (width + 8) * (height + 8) * channels + 4096)
        done = file.open(str(temporary), spec) and file.write_image(np.ascontiguousarray(pixels))
        closed = file.close()
        if (error := file.geterror()) or not (done and closed):
            raise OSError(f"cannot write image '{path}': {_first_line(error)}")
        # OpenImageIO does not notice a disk that fills during its last flush. A file that can
        # still grow was not cut short.
        _check_room(temporary, 4096)


def _check_room(path: Path, extra: int) -> None:
    """Raise the system's error if the file cannot grow by `extra` bytes."""
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(extra))
        file.truncate(size)


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A new file beside `path`, which takes its place only if the block succeeds."""
    target = Path(os.path.realpath(path))  # write through a link
    temporary = target.with_name(f".{secrets.token_hex(8)}{path.suffix.lower()}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        temporary.touch(exist_ok=False)
        yield temporary
        if target.is_file():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None  # the caller's name
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
