"""Pictures of one size, laid out in a grid with captions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.extras import require

_GAP, _LINE, _FONT_SIZE = 8, 17, 13  # pixels
_PAGE_WIDTH = 1100  # pixels
_LEAST_CELL, _LEAST_WIDTH = 150, 480  # pixels, which leave room for a caption and a heading


def montage(
    tiles: Sequence[NDArray[np.uint8]],
    captions: Sequence[Sequence[str]],
    columns: int,
    heading: Sequence[str],
    extra: str,
) -> NDArray[np.uint8]:
    """Each caption, and the heading, is a list of lines. `extra` is the one to install."""
    image, draw, fonts = (
        require(f"PIL.{name}", extra, "A labelled picture")
        for name in ("Image", "ImageDraw", "ImageFont")
    )
    zoom = math.ceil(_LEAST_CELL / max(tiles[0].shape[:2]))
    height, width = (zoom * side for side in tiles[0].shape[:2])
    across = max(width, _LEAST_CELL) + _GAP
    # A notebook shrinks a wide picture, so its text starts larger.
    scale = min(max(across * columns / _PAGE_WIDTH, 1), across / _LEAST_CELL)
    font, line_height = _font(fonts, round(_FONT_SIZE * scale)), round(_LINE * scale)
    down = height + line_height * max(map(len, captions)) + _GAP
    top = line_height * len(heading) + 2 * _GAP
    size = max(_GAP + across * columns, _LEAST_WIDTH), top + down * math.ceil(len(tiles) / columns)
    sheet = image.new("RGB", size, "white")
    pen = draw.Draw(sheet)

    def write(lines: Sequence[str], x: int, y: int, room: int) -> None:
        for i, line in enumerate(lines):
            pen.text((x, y + i * line_height), _fitted(line, font, room), "black", font)

    write(heading, _GAP, _GAP, size[0] - 2 * _GAP)
    for i, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
        x, y = _GAP + i % columns * across, top + i // columns * down
        sheet.paste(image.fromarray(tile.repeat(zoom, axis=0).repeat(zoom, axis=1)), (x, y))
        write(caption, x, y + height + 2, across - _GAP)
    return np.array(sheet)


def _font(fonts: Any, size: int) -> Any:
    try:
        return fonts.truetype("DejaVuSans.ttf", size)
    except OSError:  # Pillow's own has little beyond ASCII
        return fonts.load_default(size)


def _fitted(text: str, font: Any, room: int) -> str:
    """On one line, less its middle if it is too long: values often differ only at the end."""
    text = shown = " ".join(text.split())
    kept = min(len(text) // 2, room // 4)
    while kept and font.getlength(shown) > room:
        shown = f"{text[:kept]}...{text[-kept:]}"
        kept -= 1
    return shown
