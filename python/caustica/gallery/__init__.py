"""Example scenes.

Each function takes no arguments and returns ``(Scene, Camera)``, as in ``render(*pool())``.
`caustica demo` renders them all to PNG and EXR.
"""

from .fields import orchard, portals, sculpture
from .glass import prism, still_life
from .water import pool, shafts, shore

__all__ = ["orchard", "pool", "portals", "prism", "sculpture", "shafts", "shore", "still_life"]

# Samples per pixel for `caustica demo`, chosen so that it takes about a minute on two cores.
SPP = {
    "pool": 32,
    "prism": 32,
    "still_life": 48,
    "shafts": 16,
    "shore": 16,
    "sculpture": 32,
    "orchard": 16,
    "portals": 16,
}
