import assert from "node:assert/strict";
import test from "node:test";
import { cellArea } from "../../viz/cells.js";
import { Fan, pointOn } from "../../viz/fan.js";
import { Model } from "../../viz/model.js";
import { reluTimesX } from "./samples.js";

test("planes stand side by side, 6 apart, and wrap", () => {
  const [tensor, panel] = [{ grid: { rows: 2, cols: 3, across: 2 } }, { x: 100, y: 0, cw: 10, ch: 20 }];
  const corners = [5, 6, 13].map((cell) => cellArea(tensor, panel, cell)).map(({ x, y }) => [x, y]);
  assert.deepEqual(corners, [
    [120, 20],
    [136, 0],
    [110, 46],
  ]);
});

test("a curve is at its middle half way", () => {
  assert.deepEqual(
    pointOn(
      [
        [0, 0],
        [0, 50],
        [40, 50],
        [40, 100],
      ],
      0.5,
    ),
    [20, 50],
  );
});

function backThroughRelu(cell) {
  const model = new Model(reluTimesX());
  const panel = (tensor, y) => ({ tensor, part: "grad", x: 0, y, w: 80, h: 30, cw: 40, ch: 30, font: 14 });
  model.items[0].backward = { stage: { panels: [panel(1, 0), panel(0, 130)] } };
  return new Fan(model, model.items[0], "backward", { tensor: 0, cell }).overlay();
}

test("a route runs down from its result, with its amount resting on it", () => {
  const { under, tokens } = backThroughRelu(0);
  assert.deepEqual(
    under.map(({ at }) => at.d),
    ["M20,29C20,80 20,80 20,131"],
  );
  assert.deepEqual(
    tokens.map(({ text, rest }) => [text, rest]),
    [["3", 0.7]],
  );
});

test("a blocked route carries no number", () => {
  const { under, tokens } = backThroughRelu(1);
  assert.deepEqual([under[0].kind, tokens], ["route blocked", []]);
});
