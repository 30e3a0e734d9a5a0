import assert from "node:assert/strict";
import test from "node:test";
import { bytes, decode, percent, precise, short, term } from "../../viz/numbers.js";

test("a trace's strings are NaN and the infinities", () => {
  assert.deepEqual(["nan", "inf", "-inf", 2].map(decode), [NaN, Infinity, -Infinity, 2]);
});

test("in a cell, a rounded number keeps its point", () => {
  const numbers = [1, 0.99999, -0.125, 3.14259, 99.961, 123456, 0.00025, NaN, -Infinity];
  assert.deepEqual(numbers.map(short), ["1", "1.0", "−0.125", "3.14", "100", "1.2e5", "2.5e-4", "NaN", "−∞"]);
});

test("in a sum, a number has four digits, and brackets if it is negative", () => {
  assert.deepEqual([1 / 3, 1234.6, 1234567].map(precise), ["0.3333", "1235", "1.23e6"]);
  assert.deepEqual([-2, 2].map(term), ["(−2)", "2"]);
});

test("bytes count in thousands", () => {
  assert.deepEqual([0, 999, 1536, 2.5e9].map(bytes), ["0 bytes", "999 bytes", "1.54 kB", "2.5 GB"]);
});

test("only all is 100%, and only none is 0%", () => {
  assert.deepEqual([0, 0.001, 0.5, 0.999, 1].map(percent), ["0%", "<1%", "50%", ">99%", "100%"]);
});

test("a rounded number does not pass for an exact one", () => {
  assert.deepEqual([149999, 100001, 1e5].map(short), ["1.5e5", "1.0e5", "1e5"]);
  assert.deepEqual([1.00001, 0.7 + 0.2 + 0.1, 2000001].map(precise), ["1.000", "1", "2.00e6"]);
});
