"""A frame whose layers are on the GPU."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..backends.cuda.arrays import DeviceArray
from ..backends.cuda.driver import gpu
from ..backends.protocol import Array
from .frame import Frame
from .layers import MAIN_LAYERS


class DeviceFrame(Frame):
    """Each of `rgb`, `xyz`, `stderr` and `aovs` is copied to the host when it is first used."""

    def __init__(
        self,
        layers: Mapping[str, Array],
        parts: Mapping[str, Array],
        bands: tuple[str, ...],
        stats: dict[str, Any],
        settings: dict[str, Any],
    ) -> None:
        self._layers = {
            name: layer if isinstance(layer, DeviceArray) else DeviceArray.of(np.asarray(layer))
            for name, layer in layers.items()
        }
        gpu().wait()  # a DLPack consumer may ask for no synchronisation, and cannot see our stream
        self._parts, self.bands, self.stats, self.settings = parts, bands, stats, settings

    def __getattr__(self, name: str) -> Any:
        if name in MAIN_LAYERS:
            vars(self)[name] = np.asarray(self._layers[name])
        elif name == "aovs":
            self.aovs = {n: np.asarray(self._layers[n]) for n in self if n not in MAIN_LAYERS}
        return object.__getattribute__(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._layers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a plain Frame."""
        names = *MAIN_LAYERS, "aovs", "bands", "stats", "settings"
        state = {name: getattr(self, name) for name in names}
        return (
            object.__new__,
            (Frame,),
            state | ({"_parts": self._error_parts()} if self._parts else {}),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layers["rgb"].shape

    def on_device(self, layer: str = "rgb") -> DeviceArray:
        self._check_layer(layer)
        return self._layers[layer]
