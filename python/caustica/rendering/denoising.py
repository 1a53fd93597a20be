"""`denoise`: filters a frame with Intel Open Image Denoise."""

from __future__ import annotations

import copy
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends.images import as_image
from ..base.extras import require
from ..base.runtime import thread_count
from ..base.values import flag, instance
from ..imaging.files import Image
from ..imaging.preview import robust_mean
from ..spectra.color import XYZ_TO_RGB
from .frame import Frame
from .layers import RADIANCE_AOVS

# Linear sRGB to Rec. 2020. The filter clips negative values, and in sRGB both saturated spectra and
# the colour noise of a spectral render have many.
_TO_REC2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)
_MAX_INPUT = 1e30  # relative to the image's level; keeps the filter's float32 input finite
_MIN_CONTRAST = 0.02  # between a textured pixel's guides and the mean of its four neighbours'
_MIN_TEXTURED_FRACTION = 1 / 3  # of the pixels; with less, the guides' aliased edges do more harm


def denoise(frame: Frame, *, guides: bool | None = None) -> Frame:
    """Filters the noise out of a frame, for display. It needs the "denoise" extra.

    Parameters
    ----------
    frame : Frame
    guides : bool, optional
        Whether the filter also gets the "albedo" AOV, and "normal" if the frame has it. By default
        it does if they show fine texture, which is when they help.

    Returns
    -------
    Frame
        With new `rgb` and `xyz`. Their bias is unknown, so `stderr` is NaN and the frame cannot be
        refined. It has no light AOVs or spectral image, which would no longer sum to it.

    Raises
    ------
    ValueError
        If the frame is already denoised or is not finite, or if `guides` needs a missing albedo.
    """
    oidn = require("pyoidn", "denoise", "denoise")
    if "denoised" in instance("frame", frame, Frame).settings:
        raise ValueError("frame is already denoised")
    if not np.isfinite(frame.rgb).all():
        raise ValueError("frame must have no NaN or infinity in its rgb")
    if guides is None:
        guides = "albedo" in frame and _textured_fraction(frame) > _MIN_TEXTURED_FRACTION
    if flag("guides", guides) and "albedo" not in frame:
        raise ValueError('guides=True needs a frame rendered with aovs=["albedo", "normal"]')

    level = robust_mean(frame.rgb)  # the filter's auto-exposure has a limited range
    images = {"color": np.clip(frame.rgb @ _TO_REC2020.T / (level or 1), 0, _MAX_INPUT)}
    if guides:
        images["albedo"] = np.clip(frame["albedo"] @ _TO_REC2020.T, 0, 1)
        if "normal" in frame:
            images["normal"] = frame["normal"]
    rgb = level * (_run_filter(oidn, images) @ np.linalg.inv(_TO_REC2020).T)
    settings = {name: value for name, value in frame.settings.items() if name != "fingerprint"}
    return Frame(
        rgb=as_image(rgb),
        xyz=as_image(rgb @ np.linalg.inv(XYZ_TO_RGB).T),
        stderr=np.full(frame.shape, np.nan, np.float32),
        aovs={k: v.copy() for k, v in frame.aovs.items() if k not in RADIANCE_AOVS},
        stats=copy.deepcopy(frame.stats),
        settings=settings | {"denoised": list(images)},
    )


def _textured_fraction(frame: Frame) -> float:
    """Glass is left out: its guides describe its surface, not what is seen through it."""
    if min(frame.shape[:2]) < 3:
        return 0
    layers = np.dstack([frame[name] for name in ("albedo", "normal") if name in frame])
    around = (layers[:-2, 1:-1] + layers[2:, 1:-1] + layers[1:-1, :-2] + layers[1:-1, 2:]) / 4
    is_textured = np.abs(layers[1:-1, 1:-1] - around).max(axis=2) > _MIN_CONTRAST
    return float(np.mean(is_textured & (frame["albedo"][1:-1, 1:-1] != 1).any(axis=2)))


def _run_filter(oidn: ModuleType, images: dict[str, NDArray[Any]]) -> Image:
    """Each call opens its own device. A cached one, as in `pyoidn.denoise`, hangs after a fork."""
    buffers = {name: np.ascontiguousarray(image, np.float32) for name, image in images.items()}
    buffers["output"] = np.zeros_like(buffers["color"])
    with oidn.Device(oidn.OIDN_DEVICE_TYPE_CPU) as device:
        device.set_int("numThreads", thread_count(None))
        device.set_bool("setAffinity", False)
        device.commit()
        with oidn.Filter(device, "RT") as network:
            for name, buffer in buffers.items():
                network.set_image(name, buffer, oidn.OIDN_FORMAT_FLOAT3)
            network.set_bool("hdr", True)
            network.commit()
            network.execute()
        if error := device.get_error():
            raise RuntimeError(f"Open Image Denoise failed: {error}")
    return buffers["output"]
