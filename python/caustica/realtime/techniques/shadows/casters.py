"""What casts shadows."""

from __future__ import annotations

from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw

FIELD_SHADOWS = "field shadows"  # the role of a technique to which the others leave the fields
MOST_LAMPS = 1024


def casters(view: View, draws: list[Draw]) -> list[Draw]:
    """Those whose shadows are rasterised."""
    skips_fields = any(FIELD_SHADOWS in technique.roles for technique in view.techniques)
    return [d for d in draws if not d.is_clear and not (skips_fields and d.kind == "field")]
