import assert from "node:assert/strict";
import test from "node:test";
import { sharedSteps, twinCell } from "../../viz/together.js";
import { level, reluTimesX } from "./samples.js";

test("the shorter program waits at the end of each pass", () => {
  const shared = sharedSteps([level([0], []), level([0, 1], [])]);
  assert.deepEqual(
    shared.map(({ own }) => own.join(" ")),
    ["0 0", "1 1", "1 2", "2 3", "2 4"],
  );
  assert.deepEqual(
    shared.map(({ moving }) => moving.length),
    [0, 2, 1, 2, 1],
  );
});

function twinOfR(change) {
  const [mine, theirs] = [reluTimesX(), reluTimesX()];
  change(theirs.tensors);
  return twinCell({ near: mine }, { tensor: 1, cell: 1 }, { near: theirs });
}

test("a twin has the same name, wherever it stands", () => {
  const swap = ([, r, y]) => [Object.assign(r, { name: "y" }), Object.assign(y, { name: "r" })];
  assert.deepEqual(twinOfR(swap), { tensor: 2, cell: 1 });
});

test("where only the names differ, the place stands for the name", () => {
  assert.deepEqual(
    twinOfR(([, r]) => Object.assign(r, { name: "h" })),
    { tensor: 1, cell: 1 },
  );
});

test("a tensor of another shape has no twin", () => {
  assert.equal(
    twinOfR(([, r]) => Object.assign(r, { shape: [2, 1] })),
    null,
  );
});
