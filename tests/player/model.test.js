import assert from "node:assert/strict";
import test from "node:test";
import { Model } from "../../viz/model.js";
import { reluTimesX } from "./samples.js";

test("a value shows once it is made, and a gradient grows as the pass goes back", () => {
  const model = new Model(reluTimesX());
  assert.equal(model.layer(2, "value", { made: 1 }), null);
  assert.deepEqual(model.layer(2, "value", { made: 2 }).cells, [9, 0]);
  assert.deepEqual(
    [2, 1, 0].map((undone) => model.gradient(0, 0, undone)),
    [undefined, 3, 6],
  );
});

test("a table unpacks into routes with their reasons", () => {
  const model = new Model(reluTimesX());
  const { item, ...route } = model.routes(model.items[0])[1];
  assert.equal(item.label, "relu");
  assert.deepEqual(route, { tensor: 0, source: 1, target: 1, slope: 0, amount: 0, reason: "dead ReLU" });
});

test("a tie rule replaces gradients, and leaves the trace as it was", () => {
  const split = { tensors: { 0: { grads: [{ time: 0, cells: [1.5, "nan"] }] } }, items: { 0: { ties: "split" } } };
  const model = new Model({ ...reluTimesX(), variants: { split } });
  model.useTies("split");
  assert.deepEqual([model.gradient(0, 0), model.gradient(0, 1), model.items[0].ties], [1.5, NaN, "split"]);
  model.useTies("no such rule");
  assert.deepEqual([model.ties, model.gradient(0, 0), model.items[0].ties], [null, 6, undefined]);
});

test("a cell's name has its index, its labels, and brackets for an expression", () => {
  const trace = reluTimesX();
  Object.assign(trace.tensors[1], { name: "a + b", labels: [["the", "cat"]] });
  trace.tensors[2].name = "f(a, b)";
  const model = new Model(trace);
  assert.deepEqual(
    [1, 2, 3].map((id) => model.cellName(id, 1)),
    ["(a + b)[1 “cat”]", "f(a, b)[1]", "loss"],
  );
});

test("through a lens, cells and marks are counted within its window", () => {
  const mark = (index) => ({ time: 0, phase: "backward", tensor: 0, cell: null, index });
  const trace = { ...reluTimesX(), marks: [mark([5, 8]), mark([6, 8])] };
  trace.tensors[0].shape = [20, 30];
  const model = new Model(trace);
  const change = {
    window: [
      [4, 6],
      [7, 10],
    ],
    value: { cells: [0, 1, 2, 3, 4, 5] },
    grads: [{}, { cells: [7] }],
  };
  const near = model.through({ tensors: { 0: change }, item: { routes: [] } }, model.items[0]);
  assert.deepEqual([near.cellName(0, 4), near.value(0, 4), near.gradient(0, 0)], ["x[5, 8]", 4, 7]);
  assert.deepEqual(near.markedCells(near.items[0], "backward"), [{ tensor: 0, cell: 4 }]);
  assert.deepEqual(near.markedCells(near.items[0], "forward"), []);
  assert.deepEqual([model.markedCells(model.items[0], "backward"), model.value(0, 0)], [[], 3]);
});
