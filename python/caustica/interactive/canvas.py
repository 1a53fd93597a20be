"""The widget that shows the picture, and reports drags and the wheel."""

from __future__ import annotations

import anywidget
import traitlets

# Drags are in picture heights, and the wheel in pixels. Their sums go 30 times a second.
_SCRIPT = """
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
      setTimeout(() => { model.send(pending); pending = null; }, 33);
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
    report({ wheel: event.deltaY * [1, 33, 400][event.deltaMode] });
  }, { passive: false });

  return () => URL.revokeObjectURL(img.src);
}
export default { render };
"""


class Canvas(anywidget.AnyWidget):
    _esm = _SCRIPT
    jpeg = traitlets.Bytes().tag(sync=True)
    size = traitlets.Tuple(default_value=(640, 360)).tag(sync=True)  # as shown, in pixels
