import assert from "node:assert/strict";
import test from "node:test";
import { cellOf, colourOf, indexAt, indexOf, sampleOf, tileAxes } from "../../viz/tiles.js";
import { IMAGES } from "./samples.js";

test("cells are numbered in reading order", () => {
  assert.equal(cellOf([2, 3, 4], [1, 2, 3]), 23);
  assert.deepEqual(indexOf([2, 3, 4], 17), [1, 1, 1]);
  assert.deepEqual([cellOf([], []), indexOf([], 0)], [0, []]);
});

test("a shorter batch wraps, and a weight has one sample", () => {
  assert.deepEqual([sampleOf(IMAGES, 7), sampleOf({ ...IMAGES, sample: null }, 7)], [2, 0]);
});

test("a place in a tile is an index, even past the tile's edge", () => {
  assert.deepEqual(indexAt(IMAGES, 3, 4, [0.25, 0.5]), [3, 4, 2, 10]);
  assert.deepEqual(indexAt(IMAGES, 3, 4, [-0.1, 1]), [3, 4, 0, 19]);
});

test("the axes that are left count the tiles, the last one fastest", () => {
  const filters = { ...IMAGES, sample: null };
  assert.deepEqual(tileAxes(filters), [0, 1]);
  assert.deepEqual(indexAt(filters, 0, 13, [0, 0]), [2, 1, 0, 0]);
  assert.deepEqual(indexAt({ ...filters, rows: 3, columns: 0 }, 0, 13, [0.5, 0.99]), [4, 1, 3, 10]);
});

test("zero is clear, the deepest letter is opaque, and a capital has another hue", () => {
  assert.deepEqual(
    [..."0ai!"].map((letter) => colourOf(letter, "grad")[1]),
    [0, 47, 255, 255],
  );
  assert.notEqual(colourOf("c", "value")[0], colourOf("C", "value")[0]);
});
