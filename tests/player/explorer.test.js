import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { Explorer } from "../../viz/explorer.js";
import { Model } from "../../viz/model.js";
import { cellOf, indexOf } from "../../viz/tiles.js";
import { IMAGES, reluTimesX } from "./samples.js";

function lensAt(cell, plane = [2, 3]) {
  const [sample, tile] = indexOf(IMAGES.shape, cell);
  return { at: [0, cell], tensors: { 0: { frame: { plane, sample, tile, corner: cell } } } };
}

// An explorer of one large tensor. `reply` plays the kernel, and `asked` collects what it was asked.
function exploring(reply) {
  const trace = { ...reluTimesX(), samples: { held: [2, 0], count: 5 } };
  Object.assign(trace.tensors[0], { map: IMAGES, plate: { per_page: 2 }, value: { tiles: { 0: [], 2: [] } } });
  trace.items[0].lenses = [lensAt(cellOf(IMAGES.shape, [2, 3, 9, 0]))];
  const [model, asked] = [new Model(trace), []];
  const link = async (request) => {
    asked.push(request);
    return JSON.stringify(reply(request));
  };
  const view = { model, item: model.items[0], current: { phase: "backward" }, outer: [], redraw() {} };
  return { explorer: new Explorer(view, reply ? link : null), x: model.tensors[0], asked };
}

test("a step opens on its saved lens, at the page that holds it", () => {
  const { explorer, x } = exploring();
  assert.deepEqual([explorer.lens.at, explorer.firstTile(x)], [[0, 3180], 2]);
});

test("with no kernel it stays among the held samples and tiles, and says so", () => {
  const { explorer, x } = exploring();
  explorer.turnSample(-1);
  assert.equal(explorer.sample, 0);
  assert.match(explorer.message, /holds 2 of 5 samples/);
  explorer.turnPage(x, 1);
  assert.equal(explorer.firstTile(x), 2);
  assert.match(explorer.message, /holds 4 of its tiles/);
});

test("quick keys add up and stop at the edge, and only the newest waits its turn", async () => {
  const { explorer, asked } = exploring(({ cell }) => lensAt(cell));
  for (const by of [
    [1, 0],
    [0, 1],
    [0, 1],
    [-8, 0],
  ])
    explorer.nudge(0, by);
  await settled();
  assert.deepEqual(
    asked.map(({ cell }) => indexOf(IMAGES.shape, cell)),
    [
      [2, 3, 9, 0],
      [2, 3, 1, 2],
    ],
  );
  assert.equal(explorer.lens.at[1], asked[1].cell);
});

test("a kernel is asked for tiles only when they are missing", async () => {
  const { explorer, x, asked } = exploring(() => ({ tensors: [] }));
  explorer.fetchMissing([0, 1]);
  explorer.turnPage(x, -1);
  explorer.fetchMissing([0, 0, 1]);
  await settled();
  assert.deepEqual(
    asked.map(({ kind, tensors }) => [kind, tensors.length, tensors[0].first]),
    [["tiles", 1, 4]],
  );
});

test("after other axes are chosen, the lens is placed again, once", async () => {
  const turned = { tensors: [{ id: 0, map: { ...IMAGES, rows: 1 } }] };
  const { explorer, x, asked } = exploring(({ kind, cell }) => (kind === "axes" ? turned : lensAt(cell, [1, 3])));
  explorer.view.redraw = () => explorer.lens;
  explorer.chooseAxes(x, [1, 3]);
  await settled();
  assert.deepEqual(
    asked.map(({ kind }) => kind),
    ["axes", "lens"],
  );
  assert.deepEqual([asked[1].planes, explorer.lens.tensors[0].frame.plane], [[[0, [1, 3]]], [1, 3]]);
});

test("an error is told, and a kernel that has gone is not asked again", async () => {
  const replies = [{ error: "That could not be worked out." }, undefined];
  const { explorer, asked } = exploring(() => replies.shift());
  for (const message of [/could not be worked out/, /no longer has/, /only at the places above/]) {
    explorer.moveLens(0, 7);
    await settled();
    assert.match(explorer.message, message);
  }
  assert.equal(asked.length, 2);
});
