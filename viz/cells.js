// A tensor's values or gradients as a grid of cells.

import { svg } from "./dom.js";
import { decode, precise, short } from "./numbers.js";

/** @typedef {{x: number, y: number, w: number, h: number}} Area */

const PLANE_GAP = 6;

/** @param {Trace.Tensor} tensor */
export function cellCount(tensor) {
  return tensor.grid?.count ?? 0;
}

// Axes before the last two become planes, which stand side by side and wrap.
/** @type {(tensor: Trace.Tensor, panel: Trace.Panel, cell: number) => Area & {plane: number}} */
export function cellArea(tensor, { x, y, cw: w, ch: h }, cell) {
  const { rows, cols, across } = /** @type {Trace.Grid} */ (tensor.grid);
  const plane = Math.floor(cell / (rows * cols));
  x += (plane % across) * (cols * w + PLANE_GAP) + (cell % cols) * w;
  y += Math.floor(plane / across) * (rows * h + PLANE_GAP) + (Math.floor(cell / cols) % rows) * h;
  return { x, y, w, h, plane };
}

/** @type {(areas: Area[]) => Area} */
export function enclosing(areas) {
  const [x, y] = [Math.min(...areas.map((a) => a.x)), Math.min(...areas.map((a) => a.y))];
  return { x, y, w: Math.max(...areas.map((a) => a.x + a.w)) - x, h: Math.max(...areas.map((a) => a.y + a.h)) - y };
}

/** @type {(area: Area, kind: string) => Trace.Shape} */
export function outline({ x, y, w, h }, kind) {
  const at = { x: x + 0.5, y: y + 0.5, width: w - 1, height: h - 1, rx: 3.5 };
  return { tag: "rect", kind: `outline ${kind}${w < 20 ? " fine" : ""}`, at };
}

// Colour says value or gradient, depth says size, and shape says sign: negative cells are round.
/** @type {(model: Model, panel: Trace.Panel, layer: Trace.Layer | null) => Element} */
export function drawCells(model, panel, layer) {
  const { font, part, tensor: id } = panel;
  const [inset, radius, least, more] = font ? [1, 3, 0.12, 0.28] : [0.5, 1, 0.15, 0.8];
  const cells = Array.from({ length: cellCount(model.tensors[id]) }, (_, cell) => {
    const { x, y, w, h } = cellArea(model.tensors[id], panel, cell);
    const number = decode(layer?.cells?.[cell] ?? 0);
    const kind = !layer?.cells ? "empty" : !Number.isFinite(number) ? "broken" : number ? "plain" : "zero";
    const depth = kind === "plain" && (least + (more * Math.abs(number)) / (layer?.scale ?? 1)).toFixed(2);
    const rx = number < 0 ? Math.min(w, h) / 2 - inset : radius;
    const label =
      font > 0 && svg("text", { x: x + w / 2, y: y + h / 2 + 0.35 * font, "font-size": font }, short(number));
    const tip = `${part === "grad" ? "gradient of " : ""}${model.cellName(id, cell)} = ${precise(number)}`;
    return svg(
      "g",
      { class: `cell ${part} ${kind}`, "data-tensor": id, "data-cell": cell },
      svg("rect", {
        x: x + inset,
        y: y + inset,
        width: w - 2 * inset,
        height: h - 2 * inset,
        rx,
        "fill-opacity": depth,
      }),
      kind !== "empty" && [label, svg("title", {}, tip)],
    );
  });
  return svg("g", { class: "panel", "data-name": model.tensors[id].name, "data-part": part }, cells);
}

// The cell that an event happened on.
/** @returns {Cell | null} */
export function cellAt(event) {
  const node = event.target.closest?.(".cell");
  return node ? { tensor: Number(node.dataset.tensor), cell: Number(node.dataset.cell) } : null;
}

// The cells that are drawn inside an element, each with its node.
/** @param {Element} root */
export function cellsIn(root) {
  return [...root.querySelectorAll(".cell")].map((node) => ({
    node,
    .../** @type {Cell} */ (cellAt({ target: node })),
  }));
}
