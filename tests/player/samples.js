// Small traces, worked out by hand. They hold only the keys that the logic under test reads.

const tensor = (id, name, made, value, grads) => ({
  id,
  name,
  made,
  shape: value.length > 1 ? [value.length] : [],
  grid: { count: value.length, rows: 1, cols: value.length, across: 1 },
  window: null,
  value: { cells: value },
  grads: grads.map(([time, cells]) => ({ time, cells })),
});

const table = (tensor, source, target, slope, amount, reasons = {}) => ({
  tensor,
  source,
  target,
  slope,
  amount,
  reasons,
});

const op = (label, time, inputs, routes) => ({
  kind: "op",
  label,
  time: [time, time],
  inputs,
  outputs: [time + 1],
  routes,
  whole: true,
  silent: {},
});

export function level(items, tensors, parent = null) {
  const steps = [
    { phase: "start", item: items[0] },
    ...items.map((item) => ({ phase: "forward", item })),
    ...items.toReversed().map((item) => ({ phase: "backward", item })),
  ];
  return { parent, items, steps, boxes: tensors.map((tensor) => ({ tensor })) };
}

// x = [3, −2], r = relu(x) = [3, 0], y = r · x = [9, 0], loss = sum(y). So x's gradient is [3, 0] + [3, 0].
export function reluTimesX() {
  return {
    loss: 3,
    tensors: [
      tensor(
        0,
        "x",
        -1,
        [3, -2],
        [
          [1, [3, 0]],
          [0, [6, 0]],
        ],
      ),
      tensor(1, "r", 0, [3, 0], [[1, [3, -2]]]),
      tensor(2, "y", 1, [9, 0], [[2, [1, 1]]]),
      tensor(3, "loss", 2, [9], [[3, [1]]]),
    ],
    items: [
      op("relu", 0, [0], [table(0, [0, 1], [0, 1], [1, 0], [3, 0], { 1: "dead ReLU" })]),
      op("mul", 1, [1, 0], [table(1, [0, 1], [0, 1], [3, -2], [3, -2]), table(0, [0, 1], [0, 1], [3, 0], [3, 0])]),
      op("sum", 2, [2], [table(2, [0, 0], [0, 1], [1, 1], [1, 1])]),
    ],
    levels: [level([0, 1, 2], [0, 1, 2, 3])],
    variants: {},
    marks: [],
  };
}

// 5 samples of 6 channels of 10 × 20 cells. The trace holds the first four channels.
export const IMAGES = {
  shape: [5, 6, 10, 20],
  sample: 0,
  rows: 2,
  columns: 3,
  count: 6,
  first: 0,
  captions: ["0", "1", "2", "3"],
};
