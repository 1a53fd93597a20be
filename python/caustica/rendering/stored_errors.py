"""How a frame's EXR holds the parts of its error (backends/errors.py)."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends.errors import ErrorParts

_PER_PIXEL = ("bias", "bias_noise")
_LAYER_PREFIX = "caustica:"  # keeps their layers apart from the user's


def store_parts(parts: ErrorParts, layers: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Adds those with a value for each pixel to `layers`, and returns the small rest for JSON."""
    layers |= {_LAYER_PREFIX + name: parts[name] for name in _PER_PIXEL if name in parts}
    return {
        name: {
            "shape": part.shape,
            "float32": base64.b64encode(part.astype("<f4").tobytes()).decode(),
        }
        for name, part in parts.items()
        if name not in _PER_PIXEL
    }


def load_parts(stored: dict[str, Any], layers: dict[str, NDArray[Any]]) -> ErrorParts:
    """The inverse of `store_parts`."""
    parts = {name: layers[key] for name in _PER_PIXEL if (key := _LAYER_PREFIX + name) in layers}
    for name, part in stored.items():
        values = np.frombuffer(base64.b64decode(part["float32"]), "<f4")
        parts[name] = values.astype(np.float32).reshape(part["shape"])
    return parts
