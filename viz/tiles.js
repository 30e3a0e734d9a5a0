// A tile is a string with a letter for each pixel: tinygrad_lab/viz/trace/tiles.py says which.

import { html, svg } from "./dom.js";

// Red, green and blue, for positive and for negative numbers. Zero is clear, so it suits any theme.
const HUES = { value: [0x3b7cf0, 0x9455ff], grad: [0xf06a1d, 0x12a39a] };
const [BROKEN, MASKED] = [0xf0248c, 0x8794a6];
const RINGED = 12; // so few NaNs could be overlooked
const painted = new Map();

/** @type {(letter: string, part: "value" | "grad") => number[]} */
export function colourOf(letter, part) {
  if (letter === "0") return [0, 0];
  if (letter === "!" || letter === "~") return letter === "!" ? [BROKEN, 255] : [MASKED, 90];
  const depth = letter.toLowerCase().charCodeAt(0) - 96;
  return [HUES[part][letter >= "a" ? 0 : 1], 21 + 26 * depth];
}

function paint(letters, columns, part) {
  const key = `${part}${columns}${letters}`;
  if (!painted.has(key)) {
    const canvas = html("canvas", { width: columns, height: letters.length / columns });
    const pixels = new ImageData(canvas.width, canvas.height);
    [...letters].forEach((letter, k) => {
      const [rgb, alpha] = colourOf(letter, part);
      pixels.data.set([rgb >> 16, (rgb >> 8) & 255, rgb & 255, alpha], 4 * k);
    });
    canvas.getContext("2d")?.putImageData(pixels, 0, 0);
    if (painted.size > 2000) painted.clear();
    painted.set(key, canvas.toDataURL());
  }
  return painted.get(key);
}

/** @type {(map: Trace.TileMap, sample: number) => number} */
export function sampleOf({ shape, sample: axis }, sample) {
  return axis === null ? 0 : sample % shape[axis];
}

// Was the lens's frame placed for the axes that are on show?
/** @type {(frame: Trace.Frame, map: Trace.TileMap) => boolean} */
export function fits({ plane }, { rows, columns }) {
  return plane[0] === rows && plane[1] === columns;
}

/** @type {(map: Trace.TileMap | undefined, panel: Trace.Panel, layer: Trace.Layer | null, sample: number, tile: number) => unknown} */
export function drawTile(map, panel, layer, sample, tile) {
  const { x, y, w: width, h: height } = panel;
  const letters = map && layer?.tiles?.[sampleOf(map, sample)]?.[tile - map.first];
  const frame = svg("rect", { class: letters ? "tile-frame" : "tile-frame empty", x, y, width, height });
  if (!letters) return frame;
  const [rows, columns] = map.pixels;
  const broken = [...letters.matchAll(/!/g)].map(({ index }) => ({
    column: index % columns,
    row: Math.floor(index / columns),
  }));
  const ring = ({ column, row }) => {
    const [cx, cy] = [x + (width * (column + 0.5)) / columns, y + (height * (row + 0.5)) / rows];
    return svg("rect", { class: "ring", x: cx - 4.5, y: cy - 4.5, width: 9, height: 9, rx: 4.5 });
  };
  const href = paint(letters, columns, panel.part);
  const image = svg("image", { class: "tile", href, x, y, width, height, preserveAspectRatio: "none" });
  return [image, frame, broken.length <= RINGED && broken.map(ring)];
}

// The axes that count the tiles.
/** @param {Trace.TileMap} map */
export function tileAxes({ shape, rows, columns, sample }) {
  return [...shape.keys()].filter((axis) => ![rows, columns, sample].includes(axis));
}

// An index with another row and column, each kept within the tile.
/** @type {(map: Trace.TileMap, index: number[], place: (axis: number, k: 0 | 1) => number) => number[]} */
export function inPlane({ shape, rows, columns }, index, place) {
  const within = (axis, k) => Math.max(0, Math.min(shape[axis] - 1, Math.floor(place(axis, k))));
  return index.map((at, axis) => (axis === rows ? within(axis, 0) : axis === columns ? within(axis, 1) : at));
}

// The index at a place in a tile. The two shares, down and along, run from 0 to 1.
/** @type {(map: Trace.TileMap, sample: number, tile: number, shares: number[]) => number[]} */
export function indexAt(map, sample, tile, shares) {
  const index = map.shape.map((_, axis) => (axis === map.sample ? sampleOf(map, sample) : 0));
  for (const axis of tileAxes(map).reverse()) {
    index[axis] = tile % map.shape[axis];
    tile = Math.floor(tile / map.shape[axis]);
  }
  return inPlane(map, index, (axis, k) => shares[k] * map.shape[axis]);
}

// Cells are numbered in reading order.
/** @type {(shape: number[], index: number[]) => number} */
export function cellOf(shape, index) {
  return index.reduce((cell, k, axis) => cell * shape[axis] + k, 0);
}

/** @type {(shape: number[], cell: number) => number[]} */
export function indexOf(shape, cell) {
  return shape.map((size, axis) => Math.floor(cell / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % size);
}
