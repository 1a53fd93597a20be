"""`compare`: how far an image is from a reference."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.extras import require
from ..base.values import Floats, finite_array, number, real_array
from .files import Image
from .montage import montage
from .preview import Picture, auto_exposure, heat_map, level_of, picture
from .tone_mapping import MID_GREY, ToneMap, srgb_decode, srgb_encode

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_FLIP_WHITE = 2.118874  # what FLIP's tone map (ACES) takes to 0.85
_FLIP_STOPS = 30  # the widest range of exposures; each stop costs a pass over the image
_SSIM_WINDOW = 11  # pixels


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The differences between two images. Jupyter shows them beside the error map.

    flip: the mean of `error_map`; 0 for equal images.
    rel_mse: the mean squared error, relative to the reference; 0 for equal images.
    psnr: in dB; inf for equal images.
    ssim: 1 for equal images.
    error_map: HDR-FLIP, from 0 to 1, float32 (height, width).
    image, reference: as compared, float32 (height, width, 3).
    """

    flip: float
    rel_mse: float
    psnr: float
    ssim: float
    error_map: Image
    image: Image
    reference: Image

    def show(self, exposure: float | None = None, tonemap: ToneMap = "filmic") -> Picture:
        """Image, reference and error map. `exposure` is in stops, and automatic by default."""
        if exposure is None:
            exposure = auto_exposure(self.reference if self.reference.any() else self.image)
        tiles = [picture("rgb", x, exposure, tonemap).pixels for x in (self.image, self.reference)]
        errors = heat_map(self.error_map[..., None].astype(np.float64))
        tiles.append(np.rint(255 * errors).astype(np.uint8))
        note = f", exposure {exposure:+g}" if exposure else ""
        captions = [[f"image{note}"], [f"reference{note}"], ["FLIP: black 0, white 1"]]
        return Picture(montage(tiles, captions, 3, [self._figures()], "compare"))

    def _figures(self) -> str:
        return (
            f"FLIP {self.flip:.4f}, relative MSE {self.rel_mse:.3g}, "
            f"PSNR {self.psnr:.1f} dB, SSIM {self.ssim:.4f}"
        )

    def __repr__(self) -> str:
        return f"<Comparison: {self._figures()}>"

    def _repr_png_(self) -> bytes:
        return self.show()._repr_png_()


def compare(image: ArrayLike, reference: ArrayLike, *, peak: float | None = None) -> Comparison:
    """Measures `image` against `reference`: Frames, or grey or RGB arrays of linear light.

    No figure depends on the unit of light. Relative MSE and PSNR are of the values as they are;
    FLIP and SSIM are of what a screen would show, and so take negative values as zero.

    peak: of the PSNR. By default, the largest magnitude in the reference.
    """
    flip = require("flip_evaluator", "compare", "compare")
    metrics = require("skimage.metrics", "compare", "compare")
    image, reference = _rgb("image", image), _rgb("reference", reference)
    if image.shape != reference.shape:
        raise ValueError(
            "image and reference must have the same height and width, "
            f"not {image.shape[:2]} and {reference.shape[:2]}"
        )
    x, r = image.astype(np.float64), reference.astype(np.float64)
    standard = r if r.any() else x if x.any() else np.ones(1)  # black has no scale of its own
    peak = np.abs(standard).max() if peak is None else number("peak", peak, 0, above=True)
    level, squares = level_of(standard), (x - r) ** 2
    error_map, mse = _flip(flip, x, r), squares.mean()
    return Comparison(
        flip=float(error_map.mean(dtype=np.float64)),
        rel_mse=float(np.mean(squares / (r**2 + (level / 10) ** 2))),
        psnr=20 * math.log10(peak) - 10 * math.log10(mse) if mse else math.inf,
        ssim=_ssim(metrics, x / level, r / level),
        error_map=error_map,
        image=image,
        reference=reference,
    )


def _rgb(name: str, value: ArrayLike) -> Image:
    array = real_array(name, value)
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,)) or not array.size:
        raise ValueError(
            f"{name} must have shape (height, width) or (height, width, 3), not {array.shape}"
        )
    if array.dtype.name in ("uint8", "uint16"):  # sRGB codes, as everywhere
        array = srgb_decode(array / np.iinfo(array.dtype).max)
    light = np.atleast_3d(finite_array(name, array, np.float32))
    return np.broadcast_to(light, (*array.shape[:2], 3))


def _flip(flip: Any, image: Floats, reference: Floats) -> Image:
    """FLIP exposes for the reference's brightest pixel, then stop by stop up to its median.

    We work those out, as the library ends the process if the reference is black or very dim.
    """
    image, reference = np.maximum(image, 0), np.maximum(reference, 0)
    luminance = (reference if reference.any() else image) @ _LUMINANCE
    if not luminance.any():
        return np.zeros(luminance.shape, np.float32)
    top = luminance.max()
    median = np.median(luminance) or np.median(luminance[luminance > 0])
    start, stops = math.log2(_FLIP_WHITE), min(math.log2(top / median), _FLIP_STOPS)
    # Far above the top, all is white at every exposure; the cap keeps float32 squares finite.
    pair = (np.minimum(x / top, 1e6).astype(np.float32, order="C") for x in (reference, image))
    exposures = {"startExposure": start, "stopExposure": start + stops}
    # OpenMP's workers end with the thread that began them. Left alive, they would hang a fork.
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(
            lambda: flip.evaluate(*pair, "HDR", applyMagma=False, parameters=exposures)
        )
    return np.array(job.result()[0][..., 0])


def _ssim(metrics: Any, image: Floats, reference: Floats) -> float:
    """With the settings of Wang et al. (2004), after Reinhard's tone map. 1 is mid-grey."""
    exposed = (MID_GREY * np.maximum(x, 0) for x in (image, reference))
    return float(
        metrics.structural_similarity(
            *(srgb_encode(x / (1 + x)) for x in exposed),
            win_size=(min(_SSIM_WINDOW, *image.shape[:2]) - 1) | 1,  # odd, and within the image
            data_range=1,
            channel_axis=2,
            gaussian_weights=True,
            use_sample_covariance=False,
        )
    )
