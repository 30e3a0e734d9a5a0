// Drawing one panel: a tensor's values or gradients as a grid of cells, or as a tile.

import { svg } from "./dom.js";
import { decode, precise, short } from "./numbers.js";
import { drawTile } from "./tiles.js";

const PLANE_GAP = 6;

export function cellCount(tensor) {
  return tensor.grid ? tensor.grid.count : 0;
}

// Axes before the last two become planes, which stand side by side and wrap.
export function cellBox(tensor, panel, cell) {
  const { rows, cols, across } = tensor.grid;
  const plane = Math.floor(cell / (rows * cols));
  const x = panel.x + (plane % across) * (cols * panel.cw + PLANE_GAP) + (cell % cols) * panel.cw;
  const y =
    panel.y + Math.floor(plane / across) * (rows * panel.ch + PLANE_GAP) + (Math.floor(cell / cols) % rows) * panel.ch;
  return { x, y, w: panel.cw, h: panel.ch, cx: x + panel.cw / 2, cy: y + panel.ch / 2, plane };
}

// Colour says value or gradient, depth says size, and shape says sign: negative cells are round.
function drawCell(model, panel, layer, cell) {
  const box = cellBox(model.tensors[panel.tensor], panel, cell);
  const x = layer?.cells ? decode(layer.cells[cell]) : undefined;
  const kind = x === undefined ? "empty" : !Number.isFinite(x) ? "broken" : x === 0 ? "zero" : "plain";
  const gap = panel.font ? 1 : 0.5;
  const depth = kind === "plain" ? Math.abs(x) / layer.scale : 0;
  const what = panel.part === "grad" ? "gradient of " : "";
  return svg(
    "g",
    { class: `cell ${panel.part} ${kind}`, "data-tensor": panel.tensor, "data-cell": cell },
    svg("rect", {
      x: box.x + gap,
      y: box.y + gap,
      width: box.w - 2 * gap,
      height: box.h - 2 * gap,
      rx: x < 0 ? Math.min(box.w, box.h) / 2 - gap : panel.font ? 3 : 1,
      "fill-opacity": kind === "plain" ? (panel.font ? 0.12 + 0.28 * depth : 0.15 + 0.8 * depth).toFixed(2) : null,
    }),
    x !== undefined &&
      panel.font > 0 &&
      svg("text", { x: box.cx, y: box.cy, dy: "0.35em", "font-size": panel.font }, short(x)),
    x !== undefined && svg("title", {}, `${what}${model.cellName(panel.tensor, cell)} = ${precise(x)}`),
  );
}

export function drawPanel(model, panel, layer, sample) {
  const tensor = model.tensors[panel.tensor];
  if (!panel.cw) {
    const title = layer?.stats && svg("title", {}, layer.stats.join("\n"));
    return svg("g", {}, drawTile(tensor, panel, layer, sample), title, panel.stats && drawStats(panel, layer));
  }
  const group = svg("g", { class: "panel", "data-name": tensor.name, "data-part": panel.part });
  for (let cell = 0; cell < cellCount(tensor); cell++) group.append(drawCell(model, panel, layer, cell));
  return group;
}

// Under its tiles, a card says what most needs saying: of NaNs or zeros, in the gradient or else the values.
export function drawCard(model, tensor, clock, sample) {
  const { w, h, title, size, panels, foot } = tensor.card;
  const layers = ["grad", "value"].map((part) => model.layer(tensor.id, part, clock));
  const said = layers.findLast((layer) => layer?.broken) ?? layers.find(Boolean);
  return [
    svg("rect", { class: "frame", width: w, height: h, rx: 7 }, svg("title", {}, `${tensor.name}: ${tensor.dtype}, shape ${size}`)),
    svg("text", { class: "name", x: 7, y: 16 }, title),
    svg("text", { class: "shape", x: w - 7, y: foot ?? 16 }, size),
    panels.map((panel) => drawPanel(model, panel, model.layer(tensor.id, panel.part, clock), sample)),
    foot && said?.flag && svg("text", { class: `label ${said.broken ? "broken" : ""}`, x: 7, y: foot }, said.flag),
  ];
}

function drawStats(panel, layer) {
  const line = (text, k) =>
    svg("text", { class: "label stats", x: panel.x, y: panel.y + panel.h + 13 * (k + 1) }, text);
  return (layer?.stats ?? []).map(line);
}

export function outline(box, kind) {
  return svg("rect", {
    class: `outline ${kind} ${box.w < 20 ? "fine" : ""}`,
    x: box.x + 0.5,
    y: box.y + 0.5,
    width: box.w - 1,
    height: box.h - 1,
    rx: 3.5,
  });
}

// The cell that an event happened on, as {tensor, cell}.
export function cellAt(event) {
  const node = event.target.closest?.(".cell");
  return node ? { tensor: Number(node.dataset.tensor), cell: Number(node.dataset.cell) } : null;
}
