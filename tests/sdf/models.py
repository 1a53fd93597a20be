"""Test fields: one of each kind, and a Hypothesis strategy for random trees."""

import numpy as np
from hypothesis import strategies as st

from caustica import sdf
from caustica.sdf import x, y, z

_NODES = np.stack(np.meshgrid(*[np.linspace(-1, 1, 20)] * 3, indexing="ij"), axis=-1)
_CENTERS = np.random.default_rng(0).uniform(-0.6, 0.6, (40, 3))

MODELS = {
    "twisted bar": sdf.box((0.9, 0.25, 1.8)).twist(720),
    "thin ellipsoid": sdf.ellipsoid((1, 0.1, 0.4)),
    "sine": sdf.sphere(0.75).displace_sine(0.15, 0.3),
    "noise": sdf.sphere(0.7).displace_noise(0.3, 0.25, octaves=2),
    "bent": sdf.rounded_box((2.5, 0.5, 0.15), 0.05).bend(130).translate((0, 0, -0.5)),
    "gyroid": sdf.gyroid(0.7, 0.05) & sdf.sphere(0.95),
    "sponge": sdf.menger(1.3),
    "bulb": sdf.mandelbulb(iterations=2).scale(0.8),
    "grid": sdf.grid(((np.hypot(*_NODES.T[:2]) - 0.6) ** 2 + _NODES.T[2] ** 2 - 0.06), 2),
    "heart": sdf.formula(
        (x**2 + 9 / 4 * y**2 + z**2 - 1) ** 3 - (x**2 + 9 / 80 * y**2) * z**3
    ).scale(0.75),
    "copies": sdf.cone(0.15, 0.5).repeat(
        0.3, (5, 5, 2), offset=0.05, rotation_deg=90, axis=(1, 1, 0), scale=(0.6, 1.2)
    ),
    "metaballs": sdf.union([sdf.sphere(0.15).translate(p) for p in _CENTERS], smooth=0.2),
    "revolved": (sdf.box((0.3, 0.8, 1)) | sdf.capsule(0.2, 1).translate((0.2, 0.4, 0))).revolve(
        0.5
    ),
    "bowl": sdf.sphere(0.5).elongate((0.6, 0, 0)).shell(0.05) & sdf.plane(),
}


def _between(low, high):
    return st.integers(0, 1000).map(lambda i: low + (high - low) * i / 1000)


_SIZE, _SMALL, _SIGNED = _between(0.2, 0.9), _between(0.03, 0.2), _between(-0.5, 0.5)
_SIZES, _SHIFT = st.tuples(_SIZE, _SIZE, _SIZE), st.tuples(_SIGNED, _SIGNED, _SIGNED)
_LEAVES = st.one_of(
    st.builds(sdf.sphere, _SIZE),
    st.builds(sdf.box, _SIZES),
    st.builds(sdf.rounded_box, _SIZES, _between(0, 0.09)),
    st.builds(sdf.cylinder, _SIZE, _SIZE),
    st.builds(sdf.capsule, _SMALL, _SIZE),
    st.builds(sdf.cone, _SIZE, _SIZE),
    st.builds(sdf.torus, _SIZE, _SMALL),
    st.builds(sdf.ellipsoid, st.tuples(_SIZE, _SMALL, _SIZE)),
    st.sampled_from([MODELS[name] for name in ("gyroid", "sponge", "grid", "heart")]),
)


def _with_operator(fields):
    field, translated = sdf.Field, st.builds(sdf.Field.translate, fields, _SHIFT)
    booleans = st.sampled_from([sdf.union, sdf.union, sdf.intersection, sdf.difference])
    return st.one_of(
        st.builds(lambda op, a, b: op(a, b), booleans, fields, translated),
        st.builds(lambda op, a, b, k: op(a, b, smooth=k), booleans, translated, fields, _SMALL),
        st.builds(field.rotate, translated, _SIZES, _between(0, 360)),
        st.builds(field.scale, fields, st.tuples(*[_between(0.3, 1.5)] * 3)),
        st.builds(field.round, fields, _between(-0.05, 0.1)),
        st.builds(field.shell, fields, _SMALL),
        st.builds(field.elongate, translated, _SIZES),
        st.builds(field.mirror, translated, st.sampled_from(["x", "yz"])),
        st.builds(field.extrude, fields, _SIZE),
        st.builds(field.revolve, fields, _between(0, 0.6)),
        st.builds(field.twist, translated, _between(-500, 500)),
        st.builds(field.bend, translated, _between(-150, 150)),
        st.builds(field.displace_sine, fields, _SMALL, _SIZE),
        st.builds(field.displace_noise, fields, _SMALL, _SIZE),
        st.builds(
            lambda f, spacing, angle: f.repeat(spacing, (3, 1, 2), offset=0.1, rotation_deg=angle),
            fields,
            _SIZE,
            _between(0, 180),
        ),
    )


def trees(depth=3):
    return (
        _LEAVES
        if depth == 0
        else _with_operator(_LEAVES | trees(depth - 1) if depth < 3 else trees(depth - 1))
    )
