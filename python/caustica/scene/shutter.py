"""True motion blur."""

from __future__ import annotations

from ..backends.planning import MAX_BLOCKS
from ..base.values import Value, instance, integer, number, value_type
from .camera import Camera
from .motion import Path, camera_path, scene_path
from .scene import Scene


@value_type
class Shutter(Value):
    """How things stood when the shutter opened; those given to `render` are when it closes.

    scene, camera, time: None for one that does not change. The scene has the same items in the same
        order. Shapes and the camera turn steadily about a fixed axis, the shorter way round, and
        slide along it; lights move in straight lines.
    share: if less than 1, these are of the frame before, and the shutter is open only for the last
        such share of the time since.
    moments: each sample is of another moment, up to so many. The scene is built anew for each.
    """

    scene: Scene | None
    camera: Camera | None
    time: float | None
    share: float
    moments: int

    def __init__(
        self,
        scene: Scene | None = None,
        camera: Camera | None = None,
        time: float | None = None,
        share: float = 1,
        moments: int = 256,
    ) -> None:
        self._set(
            scene=None if scene is None else instance("scene", scene, Scene),
            camera=None if camera is None else instance("camera", camera, Camera),
            time=None if time is None else number("time", time),
            share=number("share", share, 0, 1),
            moments=integer("moments", moments, MAX_BLOCKS, 1 << 16),
        )

    def __repr__(self) -> str:
        given = {name: repr(value) for name, value in self._fields().items() if value is not None}
        if self.scene is not None:
            given["scene"] = f"<Scene of {len(self.scene.items):,}>"
        return f"Shutter({', '.join(f'{name}={text}' for name, text in given.items())})"

    def _path(self, scene: Scene, camera: Camera, time: float) -> Path[tuple[Scene, Camera, float]]:
        """From its opening to its closing on these. Raises ValueError if there is none."""
        scenes = scene_path(self.scene or scene, scene)
        cameras = camera_path(self.camera or camera, camera)
        seconds = 0 if self.time is None else time - self.time

        def at(t: float) -> tuple[Scene, Camera, float]:
            back = self.share * (1 - t)
            return scenes(1 - back), cameras(1 - back), time - back * seconds

        return at
