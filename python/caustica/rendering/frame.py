"""The result of a render."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._version import __version__
from ..base.values import number, real_array
from ..imaging.files import (
    Image,
    PathLike,
    as_path,
    read_layers,
    read_metadata,
    write_image,
    write_layers,
)
from ..imaging.preview import Picture, picture
from ..imaging.tone_mapping import ToneMap, tone_map

if TYPE_CHECKING:
    from ..backends.cuda.arrays import DeviceArray

MAIN_LAYERS = ("rgb", "xyz", "stderr")


class Frame:
    """A rendered image with its noise, extra layers and a record of how it was made.

    Attributes:
        rgb: linear sRGB, float32 (height, width, 3). Out-of-gamut colours have negative parts.
        xyz: the same image in CIE 1931 XYZ.
        stderr: the standard error of each `rgb` value.
        aovs: the layers asked for with `render(..., aovs=[...])`, also at `frame[name]`.
        bands: the names of the channels of `spectral`, if `render` was given `bands`.
        stats: counts and timings.
        settings: the arguments of the render.
    """

    def __init__(
        self,
        *,
        rgb: ArrayLike,
        xyz: ArrayLike,
        stderr: ArrayLike,
        aovs: Mapping[str, ArrayLike] | None = None,
        bands: Iterable[str] = (),
        stats: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.rgb: Image = real_array("rgb", rgb).astype(np.float32, copy=False)
        self.xyz: Image = real_array("xyz", xyz).astype(np.float32, copy=False)
        self.stderr: Image = real_array("stderr", stderr).astype(np.float32, copy=False)
        self.aovs = {name: real_array(name, layer) for name, layer in (aovs or {}).items()}
        self.bands = tuple(bands)
        self.stats = dict(stats or {})
        self.settings = dict(settings or {})
        if self.rgb.shape[2:] != (3,) or not self.rgb.size:
            raise ValueError(f"rgb must have shape (height, width, 3), not {self.rgb.shape}")
        for name in MAIN_LAYERS:
            if name in self.aovs:
                raise ValueError(f"aovs must not have a layer named {name!r}")
            if self[name].shape != self.shape:
                raise ValueError(f"{name} must have shape {self.shape}, not {self[name].shape}")
        for name, layer in self.aovs.items():
            if layer.shape[:2] != self.shape[:2] or layer.ndim > 3:
                raise ValueError(f"{name} must be {self.shape[:2]} pixels, not {layer.shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        """(height, width, 3)."""
        return self.rgb.shape

    @property
    def noise(self) -> float:
        """The root mean square of `stderr` over each pixel's level: the mean of its channels, or a
        tenth of the whole picture's if that is more."""
        return noise_of(self.rgb, self.stderr)

    @property
    def spectral(self) -> NDArray[Any]:
        """(height, width, bands): the radiance in each band, in W/(m² sr)."""
        if "spectral" not in self:
            raise AttributeError("this frame has no spectral layer: pass bands to render")
        return self["spectral"]

    def __iter__(self) -> Iterator[str]:
        """The names of the layers."""
        return iter((*MAIN_LAYERS, *self.aovs))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in iter(self)

    def _check_has(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a Frame is indexed by layer name; for pixels, use frame.rgb[{name}]")
        if name not in self:
            from .aovs import ALL

            hint = f"; pass aovs=[{name!r}] to render" * (name in ALL)
            raise KeyError(f"this frame has no {name!r}, only {', '.join(self)}{hint}")

    def __getitem__(self, name: str) -> NDArray[Any]:
        self._check_has(name)
        layer: NDArray[Any] = getattr(self, name) if name in MAIN_LAYERS else self.aovs[name]
        return layer

    def on_device(self, layer: str = "rgb") -> DeviceArray:
        """A layer in the GPU's memory, for `torch.from_dlpack` or `cupy.from_dlpack`."""
        raise ValueError(
            'this frame is on the host: render with device="cuda", keep_on_device=True'
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.rgb, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        parts = [f"{self.shape[1]} x {self.shape[0]}"]
        if spp := self.stats.get("spp", self.settings.get("spp")):
            parts.append(f"{spp} spp")
        parts += ["denoised"] * ("denoised" in self.settings)
        return f"<Frame {', '.join([*parts, *list(self)[len(MAIN_LAYERS) :]])}>"

    def _repr_png_(self) -> bytes:
        return self.show()._repr_png_()

    def show(self, exposure: float = 0, tonemap: ToneMap = "filmic", layer: str = "rgb") -> Picture:
        """A picture of one layer, which Jupyter displays. The frame's data is left alone.

        `exposure` is in stops. `tonemap` is "filmic", "reinhard", or None to clip; it applies to
        light, and not to layers such as depth, normal and object_id, which get their own colours.
        """
        return picture(layer, self[layer], exposure, tonemap)

    def save(self, path: PathLike, *, exposure: float = 0, tonemap: ToneMap = None) -> Path:
        """Write the frame in the format that the extension names, and return the path.

        An EXR holds every layer exactly, with the settings and stats, and so takes no `exposure`
        or `tonemap`. Other formats hold `rgb`, after `exposure` (in stops) and `tonemap`; without
        a tone map, PNG and JPEG are plain sRGB, clipped at 1.
        """
        path = as_path(path)
        exposure = number("exposure", exposure, -100, 100)
        if path.suffix.lower() != ".exr":
            if tonemap is not None:
                return write_image(path, tone_map(self.rgb, tonemap, exposure=exposure))
            return write_image(path, self.rgb * np.float64(2**exposure))
        if exposure or tonemap is not None:
            raise ValueError(
                f"'{path}' would hold the exact data: exposure and tonemap are for PNG and JPEG"
            )
        records = {
            "settings": self.settings,
            "stats": self.stats,
            "bands": self.bands,
            "aovs": {name: layer.dtype.name for name, layer in self.aovs.items()},
        }
        metadata = {f"caustica:{k}": json.dumps(v, default=_plain) for k, v in records.items()}
        metadata |= {"caustica:version": __version__, "Software": f"caustica {__version__}"}
        return write_layers(
            path, {name: self[name] for name in self}, metadata, {"spectral": self.bands}
        )

    @classmethod
    def load(cls, path: PathLike) -> Frame:
        """The frame that `save` wrote to an EXR."""
        metadata, layers = read_metadata(path), read_layers(path)
        try:
            types = json.loads(metadata["caustica:aovs"])
            if "spectral" in layers:
                layers["spectral"] = np.atleast_3d(layers["spectral"])
            return cls(
                rgb=layers["rgb"],
                xyz=layers["xyz"],
                stderr=layers["stderr"],
                aovs={name: layers[name].astype(dtype) for name, dtype in types.items()},
                bands=json.loads(metadata["caustica:bands"]),
                stats=json.loads(metadata["caustica:stats"]),
                settings=json.loads(metadata["caustica:settings"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"'{path}' is not an EXR written by Frame.save; use read_image or read_layers"
            ) from error


def noise_of(rgb: NDArray[np.floating], stderr: NDArray[np.floating]) -> float:
    levels = np.abs(rgb.mean(axis=2, dtype=np.float64, keepdims=True))
    return float(np.sqrt(np.mean((stderr / np.maximum(levels, levels.mean() / 10 or 1)) ** 2)))


def _plain(value: object) -> object:
    """What JSON stores for a value that it has no type for."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)
