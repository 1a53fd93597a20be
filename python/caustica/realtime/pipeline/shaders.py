"""Runs the C shaders of csrc/raster/shaders."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from caustica import _core
from caustica.base import runtime

Image: TypeAlias = NDArray[np.float32]


def run(name: str, shape: tuple[int, ...], inputs: Mapping[str, Any], threads: int) -> Any:
    """Runs a shader over a (height, width) grid. Returns its output, or a list of several."""
    outputs = _core.shade(name, shape, inputs, threads, runtime.poll())
    return outputs[0] if len(outputs) == 1 else outputs
