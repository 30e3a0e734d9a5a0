import assert from "node:assert/strict";
import test from "node:test";
import { Model } from "../../viz/model.js";
import { Paths } from "../../viz/paths.js";
import { reluTimesX } from "./samples.js";

const pathsTo = (trace, tensor, cell) => new Paths(new Model(trace), 0, { tensor, cell });
const told = ({ strongest }) =>
  strongest.map(({ hops, value }) => [hops.map(({ item }) => item.label).join(" "), value]);

test("two paths lead to x, and add up to its gradient", () => {
  const paths = pathsTo(reluTimesX(), 0, 0);
  assert.equal(paths.count, 2);
  assert.deepEqual(told(paths), [
    ["sum mul relu", 3],
    ["sum mul", 3],
  ]);
});

test("a blocked route carries exactly 0, and keeps its reason", () => {
  const [path] = pathsTo(reluTimesX(), 0, 1).strongest;
  assert.deepEqual([path.value, path.hops.at(-1).reason], [0, "dead ReLU"]);
});

test("only what lies on a path is lit", () => {
  const paths = pathsTo(reluTimesX(), 1, 1);
  assert.deepEqual(
    [...paths.cells].map(([tensor, cells]) => [tensor, ...cells]),
    [
      [1, 1],
      [2, 1],
      [3, 0],
    ],
  );
  assert.deepEqual(
    paths.model.items.map((item) => paths.touches(item)),
    [false, true, true],
  );
});

test("what came by routes that the trace lacks is one more path", () => {
  const trace = reluTimesX();
  Object.assign(trace.items[0], { routes: [], whole: false });
  trace.tensors[0].unrouted = { op: "relu", times: [0] };
  const paths = pathsTo(trace, 0, 0);
  assert.deepEqual(told(paths), [
    ["sum mul", 3],
    ["", 3],
  ]);
  assert.match(paths.strongest[1].why, /through relu/);
});

test("paths are counted only where none of their routes is left out", () => {
  assert.match(pathsTo(reluTimesX(), 0, 0).intro, /^2 paths lead here\./);
  assert.match(pathsTo(reluTimesX(), 1, 0).intro, /^One path leads here\./);
  const trace = reluTimesX();
  Object.assign(trace.items[2], { routes: [], whole: false });
  trace.tensors[2].unrouted = { op: "sum", times: [2] };
  assert.match(pathsTo(trace, 2, 0).intro, /^The routes of sum are left out.* cannot be drawn/);
  assert.match(pathsTo(trace, 1, 0).intro, /^The routes of sum are left out.* many paths/);
});

test("a path that breaks off is not one from the loss", () => {
  const trace = reluTimesX();
  trace.items[2].routes = [];
  for (const tensor of [0, 2]) assert.equal(pathsTo(trace, tensor, 0).intro, "No path from the loss leads here.");
});
