"""What the techniques of refraction know of the way through a layer, and tell each other."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.view import CLEAR_LAYERS, View


@dataclass(eq=False)
class Passage:
    """For each pixel of a layer of glass and water:

    gap, chord: the metres to the opaque thing that it shows, and to its own object's far side.
    straight: the less of the two, before any refraction.
    facing: the normal that would bend nothing: that of calm water, or for glass the way to the eye.
    places: (x, y), where it reads the picture behind.
    is_traced: whether rays have taken the place of that picture. They are tinted as they go.
    """

    gap: Image
    chord: Image
    facing: Image
    places: Image
    is_traced: bool = False

    def __post_init__(self) -> None:
        self.straight = self.thickness

    @classmethod
    def of(cls, view: View, surfaces: GBuffer) -> Passage:
        known: WeakKeyDictionary[GBuffer, Passage] = view.once("passages", WeakKeyDictionary)
        if surfaces not in known:
            media = Media.of(view)
            known[surfaces] = cls(
                *view.run(
                    "passage",
                    surfaces.shape,
                    surfaces,
                    medium=media.numbers[surfaces.object],
                    media=media.table,
                    opaque_z=view.opaque.z,
                    back_z=_back_faces(view, surfaces),
                    viewpoint=view.viewpoint.packed,
                )
            )
        return known[surfaces]

    @property
    def thickness(self) -> Image:
        return np.minimum(self.gap, self.chord)

    def shift(self, view: View, surfaces: GBuffer, offsets: Image, masks: bool = True) -> Image:
        """Moves the places by so many pixels, where the mask allows; and gives what they show."""
        places = self.places + offsets
        color, gap = self.look(view, surfaces, places, view.behind, masks)
        self.places = np.where(gap[..., None] < 0, self.places, places)
        self.gap = np.where(gap < 0, self.gap, gap)
        return color

    def look(
        self, view: View, surfaces: GBuffer, places: Image, radiance: Image, masks: bool = True
    ) -> list[Image]:
        """The colour and the gap at other places; or where the mask refuses, `radiance` and −1.

        After rays, there is only their own picture to read, and only within each object.
        """
        found: list[Image] = view.run(
            "look_behind",
            surfaces.shape,
            surfaces,
            facing=self.facing,
            places=places,
            fallback=radiance,
            picture=radiance if self.is_traced else view.behind,
            depths=np.zeros((1, 1)) if self.is_traced else view.opaque.z,
            objects=surfaces.object.astype(np.float32),
            masks=int(masks),
            viewpoint=view.viewpoint.packed,
        )
        return found


def _back_faces(view: View, surfaces: GBuffer) -> Image:
    """The depth of each glass's next back face, peeling past those of others; or infinite."""
    glass = [draw for draw in view.draws if draw.is_clear and draw.kind != "water"]
    depths, floor = np.full(surfaces.shape, np.inf, np.float32), surfaces.z
    sought = np.isin(surfaces.object, [draw.id for draw in glass]) & (surfaces.is_front > 0)
    for _ in range(CLEAR_LAYERS):
        if not sought.any():
            break
        raster = Raster(view, floor=np.where(sought, floor, np.float32(np.inf)))
        ids, floor = raster.add(glass, "fronts").object, raster.z
        is_own = sought & (ids == surfaces.object)
        depths[is_own] = floor[is_own]
        sought &= ~is_own & (ids >= 0)
    return depths
