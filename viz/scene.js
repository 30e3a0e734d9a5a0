// Shapes that Python has placed. tinygrad_lab/viz/trace/scene.py makes them.

import { svg } from "./dom.js";

export function drawShapes(shapes) {
  return shapes.map(({ text, d, x, y, ink, anchor, size }) => {
    const style = `fill:var(--${ink.replace("_", "-")})`;
    if (d) return svg("path", { d, style, "fill-opacity": 0.75 });
    const upright = anchor === "up";
    const look = { "font-size": size, "font-weight": size >= 12 ? 600 : 400, "text-anchor": upright ? "end" : anchor };
    return svg("text", { x, y, style, ...look, transform: upright && `rotate(-90 ${x} ${y})` }, text);
  });
}
