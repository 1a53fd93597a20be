"""The mapping between named layers and the flat channel names of an EXR file."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from . import oiio

_VECTOR_LAYERS = ("xyz", "position", "normal")  # their channels are X, Y, Z rather than R, G, B
_MANIFEST = "caustica:layers"  # the attribute that records the channel order, which EXR discards
_MAX_LABEL_LENGTH = 40  # characters; a whole channel name is limited to 255 bytes


def channel_names(layer: str, count: int, labels: Sequence[str] = ()) -> list[str]:
    """The names of a layer's `count` channels. Indices are zero-padded, as EXR sorts by name."""
    if len(labels) == count:  # a dot in a label would start a nested layer
        return [
            f"{layer}.{index:04} {label.replace('.', ',')[:_MAX_LABEL_LENGTH]}"
            for index, label in enumerate(labels)
        ]
    if count == 1:
        return [{"depth": "Z", "alpha": "A"}.get(layer, layer)]
    if count > 4:
        return [f"{layer}.{index:04}" for index in range(count)]
    letters = "XYZ" if count <= 3 and layer.endswith(_VECTOR_LAYERS) else "RGBA"
    return [letter if layer == "rgb" else f"{layer}.{letter}" for letter in letters[:count]]


def manifest(channels: Mapping[str, list[str]]) -> dict[str, str]:
    """The header attribute that lists each layer's channel names, in order."""
    return {_MANIFEST: json.dumps(channels)}


def group_channels(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Group channel indices into layers by name. OpenImageIO has already ordered each layer's."""
    unprefixed = {"R": "rgb", "G": "rgb", "B": "rgb", "A": "alpha", "Z": "depth"}
    if {"X", "Y", "Z"} <= set(names):
        unprefixed |= dict.fromkeys("XYZ", "xyz")
    layers: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        layer = name.rpartition(".")[0] or unprefixed.get(name.upper(), name)
        layers.setdefault(layer, []).append(index)
    return layers


def layers_of(file: oiio.Reader) -> dict[str, list[int]]:
    """Channel indices by layer: from the manifest if it matches the channels, else by name."""
    unclaimed = {name: index for index, name in enumerate(file.names)}
    try:
        listed = json.loads(file.spec.get_string_attribute(_MANIFEST))
        layers = {layer: [unclaimed.pop(name) for name in names] for layer, names in listed.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return group_channels(file.names)
    return group_channels(file.names) if unclaimed or not all(layers.values()) else layers
