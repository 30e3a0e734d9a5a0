import assert from "node:assert/strict";
import test from "node:test";
import { bestMatch, places } from "../../viz/finder.js";
import { Model } from "../../viz/model.js";
import { level, reluTimesX } from "./samples.js";

test("a name is found at the shallowest level that shows it: at its maker, or else at its first use", () => {
  const trace = reluTimesX();
  trace.items.push({ kind: "module", label: "Gate", path: "net.0", inputs: [0], outputs: [2] });
  trace.levels = [level([3, 2], [0, 2, 3]), level([0, 1], [0, 1, 2], 0)];
  const found = places(new Model(trace));
  const where = (name) => Object.values(found.get(name));
  assert.deepEqual(["net.0", "x", "y", "loss", "r", "mul"].map(where), [
    [0, 3],
    [0, 3],
    [0, 3],
    [0, 2],
    [1, 0],
    [1, 1],
  ]);
});

test("the whole name beats its start, which beats its middle", () => {
  const names = ["net.linear", "linear.bias", "Linear", "linear"];
  const matches = ["linear", " LINEAR ", "lin", "bias", "conv", ""].map((text) => bestMatch(names, text));
  assert.deepEqual(matches, ["linear", "Linear", "linear.bias", "linear.bias", undefined, undefined]);
});
