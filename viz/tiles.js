// A tile is a string with a letter for each pixel: tinygrad_lab/viz/trace/tiles.py says which.

import { svg } from "./dom.js";

// Red, green and blue, for positive and for negative numbers. Zero is clear, so it suits any theme.
const HUES = { value: [0x3b7cf0, 0x9455ff], grad: [0xf06a1d, 0x12a39a] };
const [BROKEN, MASKED] = [0xf0248c, 0x8794a6];
const RINGED = 12; // so few NaNs could be overlooked
const painted = new Map();

export function colourOf(letter, part) {
  if (letter === "0") return [0, 0];
  if (letter === "!" || letter === "~") return letter === "!" ? [BROKEN, 255] : [MASKED, 90];
  const depth = letter.toLowerCase().charCodeAt(0) - 96;
  return [HUES[part][letter >= "a" ? 0 : 1], 21 + 26 * depth];
}

function paint(letters, columns, part) {
  const key = `${part}${columns}${letters}`;
  if (!painted.has(key)) {
    const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: letters.length / columns });
    const pixels = new ImageData(canvas.width, canvas.height);
    [...letters].forEach((letter, k) => {
      const [rgb, alpha] = colourOf(letter, part);
      pixels.data.set([rgb >> 16, (rgb >> 8) & 255, rgb & 255, alpha], 4 * k);
    });
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    if (painted.size > 2000) painted.clear();
    painted.set(key, canvas.toDataURL());
  }
  return painted.get(key);
}

export function sampleOf({ shape, sample: axis }, sample) {
  return axis === null ? 0 : sample % shape[axis];
}

export function drawTile(tensor, panel, layer, sample, skipped = 0) {
  const { x, y, w: width, h: height } = panel;
  const letters = tensor.map && layer?.tiles?.[sampleOf(tensor.map, sample)]?.[skipped + panel.tile];
  const frame = svg("rect", { class: letters ? "tile-frame" : "tile-frame empty", x, y, width, height });
  if (!letters) return frame;
  const [rows, columns] = tensor.map.pixels;
  const broken = [...letters.matchAll(/!/g)].map(({ index }) => [index % columns, Math.floor(index / columns)]);
  const ring = ([column, row]) =>
    svg("circle", { class: "ring", cx: x + (width * (column + 0.5)) / columns, cy: y + (height * (row + 0.5)) / rows, r: 4.5 });
  const href = paint(letters, columns, panel.part);
  return [
    svg("image", { class: "tile", href, x, y, width, height, preserveAspectRatio: "none" }),
    frame,
    broken.length <= RINGED && broken.map(ring),
  ];
}

function tileAxes({ shape, rows, columns, sample }) {
  return [...shape.keys()].filter((axis) => ![rows, columns, sample].includes(axis));
}

// The number of the tile that holds an index.
export function tileOf(map, index) {
  return tileAxes(map).reduce((tile, axis) => tile * map.shape[axis] + index[axis], 0);
}

// The index at a place in a tile. `down` and `along` run from 0 to 1.
export function indexAt(map, sample, tile, down, along) {
  const index = map.shape.map(() => 0);
  for (const axis of tileAxes(map).reverse()) [index[axis], tile] = [tile % map.shape[axis], Math.floor(tile / map.shape[axis])];
  if (map.sample !== null) index[map.sample] = sampleOf(map, sample);
  for (const [axis, share] of [[map.rows, down], [map.columns, along]]) {
    if (axis !== null) index[axis] = Math.max(0, Math.min(map.shape[axis] - 1, Math.floor(share * map.shape[axis])));
  }
  return index;
}

// Cells are numbered in reading order.
export function cellOf(shape, index) {
  return index.reduce((cell, k, axis) => cell * shape[axis] + k, 0);
}

export function indexOf(shape, cell) {
  return shape.map((size, axis) => Math.floor(cell / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % size);
}
