"""`denoise`: a frame through Open Image Denoise."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends.film import as_image
from ..base.extras import require
from ..base.runtime import thread_count
from ..base.values import flag, instance
from ..imaging.files import Image
from ..imaging.preview import level_of
from ..spectra.color import XYZ_TO_RGB
from .aovs import LIGHT
from .frame import Frame

# Linear sRGB to Rec. 2020. The filter clips negative values, and in sRGB a spectrum has many, as
# has the noise of a spectral render.
_TO_WIDE = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
_DETAIL = 0.02  # how far a guide must stand out from its neighbours for a pixel to be textured
_TEXTURED_SHARE = 1 / 3  # of the picture; with less, the guides' jagged edges cost more


def denoise(frame: Frame, *, guides: bool | None = None) -> Frame:
    """A new frame with the noise filtered out of `rgb` and `xyz`. It is for looking at.

    The result is biased by an unknown amount, so its `stderr` is NaN and it cannot be refined.
    It has no light layers or spectral image, which would no longer add up to it.

    guides: whether the filter also sees the "albedo" AOV, and "normal" if the frame has that too.
        By default it does if they show fine texture, which is when they help.
    """
    oidn = require("pyoidn", "denoise", "denoise")
    if "denoised" in instance("frame", frame, Frame).settings:
        raise ValueError("frame is already denoised")
    if not np.isfinite(frame.rgb).all():
        raise ValueError("frame must have no NaN or infinity in its rgb")
    if guides is None:
        guides = "albedo" in frame and _textured_share(frame) > _TEXTURED_SHARE
    if flag("guides", guides) and "albedo" not in frame:
        raise ValueError('guides=True needs a frame rendered with aovs=["albedo", "normal"]')

    level = level_of(frame.rgb)  # the filter sets its own exposure, but only within a range
    images = {"color": np.clip(frame.rgb @ _TO_WIDE.T / (level or 1), 0, 1e30)}
    if guides:
        images["albedo"] = np.clip(frame["albedo"] @ _TO_WIDE.T, 0, 1)
        if "normal" in frame:
            images["normal"] = frame["normal"]
    rgb = level * (_filtered(oidn, images) @ np.linalg.inv(_TO_WIDE).T)
    settings = {name: value for name, value in frame.settings.items() if name != "fingerprint"}
    return Frame(
        rgb=as_image(rgb),
        xyz=as_image(rgb @ np.linalg.inv(XYZ_TO_RGB).T),
        stderr=np.full(frame.shape, np.nan, np.float32),
        aovs={k: v.copy() for k, v in frame.aovs.items() if k not in (*LIGHT, "spectral")},
        stats=copy.deepcopy(frame.stats),
        settings=settings | {"denoised": list(images)},
    )


def _textured_share(frame: Frame) -> float:
    """Glass does not count: its guides are of its surface, and not of what is seen through it."""
    if min(frame.shape[:2]) < 3:
        return 0
    layers = np.dstack([frame[name] for name in ("albedo", "normal") if name in frame])
    around = (layers[:-2, 1:-1] + layers[2:, 1:-1] + layers[1:-1, :-2] + layers[1:-1, 2:]) / 4
    stands_out = np.abs(layers[1:-1, 1:-1] - around).max(axis=2) > _DETAIL
    return float(np.mean(stands_out & (frame["albedo"][1:-1, 1:-1] != 1).any(axis=2)))


def _filtered(oidn: Any, images: dict[str, NDArray[Any]]) -> Image:
    """On a device of its own: one that is kept, as by `pyoidn.denoise`, hangs after a fork."""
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
