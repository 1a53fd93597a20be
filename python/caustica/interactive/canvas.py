"""The browser side of the viewer: an image that reports pointer drags and wheel events."""

from __future__ import annotations

import anywidget
import traitlets

# Drags are reported in image heights, and the wheel in pixels.
_SCRIPT = """
const SEND_INTERVAL_MS = 33;  // events are summed over this time, so as not to flood the kernel
const WHEEL_PIXELS = [1, 33, 400];  // for each WheelEvent.deltaMode: a pixel, a line and a page

function render({ model, el }) {
  const img = el.appendChild(document.createElement("img"));
  img.className = "caustica-view";
  img.draggable = false;
  img.style.cssText = "display: block; max-width: 100%; cursor: grab; touch-action: none";

  const draw = () => {
    const [width, height] = model.get("size"), data = model.get("jpeg"), old = img.src;
    img.style.width = `${width}px`;
    img.style.aspectRatio = `${width} / ${height}`;
    if (!data?.byteLength) return;
    img.src = URL.createObjectURL(new Blob([data], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
  };
  model.on("change:jpeg", draw);
  model.on("change:size", draw);
  draw();

  let pending = null, last = null;
  const report = (moves) => {
    if (!pending) {
      pending = {};
      setTimeout(() => { model.send(pending); pending = null; }, SEND_INTERVAL_MS);
    }
    for (const name in moves) pending[name] = (pending[name] ?? 0) + moves[name];
  };
  img.onpointerdown = (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    img.setPointerCapture(event.pointerId);
    last = event;
    report({});
  };
  img.onpointermove = (event) => {
    if (event.pointerId !== last?.pointerId) return;
    const x = (event.clientX - last.clientX) / img.clientHeight;
    const y = (event.clientY - last.clientY) / img.clientHeight;
    last = event;
    report(event.shiftKey ? { pan_x: x, pan_y: y } : { orbit_x: x, orbit_y: y });
  };
  img.onlostpointercapture = () => { last = null; };
  img.ondblclick = () => report({ reset: 1 });
  img.addEventListener("wheel", (event) => {
    event.preventDefault();
    report({ wheel: event.deltaY * WHEEL_PIXELS[event.deltaMode] });
  }, { passive: false });

  return () => URL.revokeObjectURL(img.src);
}
export default { render };
"""


class Canvas(anywidget.AnyWidget):
    """Shows a JPEG, and sends dicts of `orbit_x`, `orbit_y`, `pan_x`, `pan_y`, `wheel`, `reset`."""

    _esm = _SCRIPT
    jpeg = traitlets.Bytes().tag(sync=True)
    size = traitlets.Tuple(default_value=(640, 360)).tag(sync=True)  # displayed, in CSS pixels
