"""Scenes that nobody tuned, and the invariants of light transport that must hold in them.

`python -m benchmarks.generated --help` runs the invariants; `generate(seed)` gives one scene.
"""

from .scenes import PARTS, Generated, generate

__all__ = ["PARTS", "Generated", "generate"]
