"""Small G-buffers of a model, seen from afar, that stand in for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Floats
from caustica.geometry.mesh import unit_rows
from caustica.realtime.pipeline.gbuffer import GBuffer, Image, painted
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import Draw

_TEXEL = np.dtype(
    [(name, "f4", 3) for name in ("position", "normal", "true_normal", "along_u", "along_v")]
    + [(name, "f4", 2) for name in ("uv", "weights")]
    + [(name, "i4") for name in ("is_front", "face")]
)


class Impostor(NamedTuple):
    """In the model's own coordinates, and with no colours, so that all its copies can share it.

    points: (side, side, 4), each texel's position and then 1 if it is covered.
    """

    points: Image
    texels: NDArray[np.void]


def axes_from(azimuth: ArrayLike, elevation: ArrayLike) -> Floats:
    """(..., 3, 3): right, up and toward a viewer in that direction. Angles are in radians."""
    x, y, out, z = np.cos(azimuth), np.sin(azimuth), np.cos(elevation), np.sin(elevation)
    axes = np.array([[-y, x, 0 * x], [-z * x, -z * y, out], [out * x, out * y, z]])
    return np.moveaxis(axes, (0, 1), (-2, -1))


def impostor_of(view: View, draw: Draw, radius: float, axes: Floats, side: int) -> Impostor:
    """`radius` is of a ball about the model's origin that holds it."""
    step = 2 * radius / side
    viewpoint = Viewpoint(
        radius * ((-1, 1, 2) @ axes), axes.T * (step, -step, -1), True, side, side
    )
    raster = Raster(view.subview(viewpoint)).add([draw._replace(matrix=np.eye(3, 4))])
    surfaces, texels = raster.surfaces(), np.zeros((side, side), _TEXEL)
    for name in _TEXEL.names or ():
        texels[name] = raster.face if name == "face" else getattr(surfaces, name)
    return Impostor(np.dstack([surfaces.position, surfaces.mask]), texels.ravel())


def write_texels(
    view: View,
    surfaces: GBuffer,
    pixels: tuple[NDArray[np.intp], ...],
    texels: NDArray[np.void],
    z: Image,
    draws: Sequence[Draw],
    numbers: NDArray[np.integer],
) -> None:
    """Puts a texel at each of the pixels, as part of the draw that `numbers` gives."""
    raster, rows = surfaces.raster, view.world.finishes.rows
    assert raster is not None and surfaces.weights is not None
    matrices = np.array([draw.matrix for draw in draws])
    linear, inverse = matrices[numbers, :, :3], np.linalg.inv(matrices[:, :, :3])[numbers]
    arrays: dict[str, Any] = {name: texels[name] for name in ("uv", "is_front")}
    for name in ("position", "along_u", "along_v"):
        arrays[name] = np.einsum("nij,nj->ni", linear, texels[name])
    for name, own in (("shape_normal", "normal"), ("true_normal", "true_normal")):
        arrays[name] = unit_rows(np.einsum("nji,nj->ni", inverse, texels[own]))
    arrays["position"] += matrices[numbers, :, 3]
    arrays["object"], arrays["material"] = np.array(
        [(draw.id, rows[draw.material]) for draw in draws]
    )[numbers].T
    arrays |= {"z": z, "toward": surfaces.toward[pixels]}
    found = vars(painted(view.world, view.threads, **{k: v[None] for k, v in arrays.items()}))
    found["normal"] = arrays["shape_normal"][None]  # any normal map is baked in
    found["weights"] = texels["weights"][None]
    for name, array in found.items():
        if isinstance(array, np.ndarray):
            getattr(surfaces, name)[pixels] = array[0]
    raster.z[pixels], raster.face[pixels] = z, texels["face"]
    raster.draw[pixels] = len(raster.draws) + numbers
    raster.count[pixels] += 1
    raster.draws += draws
