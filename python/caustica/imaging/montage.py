"""A grid of equally sized, captioned images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.extras import require

# The layout, in pixels.
_GAP = 8  # between cells, and around the grid
_CAPTION_GAP = 2  # between a tile and its caption
_FONT_SIZE, _LINE_HEIGHT = 13, 17
_NOTEBOOK_WIDTH = 1100  # a notebook scales down wider images
_MIN_CELL_WIDTH = 150  # leaves room for a caption
_MIN_WIDTH = 480  # leaves room for the heading
_MIN_GLYPH_WIDTH = 2  # bounds the number of characters that can fit on a line


def montage(
    tiles: Sequence[NDArray[np.uint8]],
    captions: Sequence[Sequence[str]],
    columns: int,
    heading: Sequence[str],
    extra: str,
) -> NDArray[np.uint8]:
    """Lay out 8-bit RGB tiles in rows of `columns`, and return one (height, width, 3) image.

    The heading and each caption are lists of lines. `extra` names the optional dependency group to
    suggest if Pillow is missing.
    """
    image, draw, fonts = (
        require(f"PIL.{name}", extra, "A labelled picture")
        for name in ("Image", "ImageDraw", "ImageFont")
    )
    zoom = math.ceil(_MIN_CELL_WIDTH / max(tiles[0].shape[:2]))
    height, width = (zoom * side for side in tiles[0].shape[:2])
    cell_width = max(width, _MIN_CELL_WIDTH) + _GAP
    # Enlarge the text to compensate for the notebook's downscaling.
    text_scale = min(max(cell_width * columns / _NOTEBOOK_WIDTH, 1), cell_width / _MIN_CELL_WIDTH)
    font = _load_font(fonts, round(_FONT_SIZE * text_scale))
    line_height = round(_LINE_HEIGHT * text_scale)
    cell_height = height + line_height * max(map(len, captions)) + _GAP
    top = line_height * len(heading) + 2 * _GAP
    size = (
        max(_GAP + cell_width * columns, _MIN_WIDTH),
        top + cell_height * math.ceil(len(tiles) / columns),
    )
    canvas = image.new("RGB", size, "white")
    painter = draw.Draw(canvas)

    def draw_lines(lines: Sequence[str], x: int, y: int, max_width: int) -> None:
        for i, line in enumerate(lines):
            painter.text((x, y + i * line_height), _elide(line, font, max_width), "black", font)

    draw_lines(heading, _GAP, _GAP, size[0] - 2 * _GAP)
    for i, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
        x, y = _GAP + i % columns * cell_width, top + i // columns * cell_height
        canvas.paste(image.fromarray(tile.repeat(zoom, axis=0).repeat(zoom, axis=1)), (x, y))
        draw_lines(caption, x, y + height + _CAPTION_GAP, cell_width - _GAP)
    return np.array(canvas)


def _load_font(fonts: Any, size: int) -> Any:
    try:
        return fonts.truetype("DejaVuSans.ttf", size)
    except OSError:  # fall back to Pillow's built-in font, which covers little beyond ASCII
        return fonts.load_default(size)


def _elide(text: str, font: Any, max_width: int) -> str:
    """Fit `text` on one line by eliding its middle, since labels often differ only at the end."""
    text = elided = " ".join(text.split())
    end_length = min(len(text) // 2, max_width // (2 * _MIN_GLYPH_WIDTH))
    while end_length and font.getlength(elided) > max_width:
        elided = f"{text[:end_length]}...{text[-end_length:]}"
        end_length -= 1
    return elided
