// Reading a trace: its steps, and what each tensor holds at a step. docs/trace.md gives the format.

import { decode } from "./numbers.js";

export const TRACE_VERSION = 2;

export class Model {
  constructor(trace) {
    this.trace = trace;
    this.held = [...trace.tensors]; // a kernel may add to their tiles
    // What the reader has chosen: the lens of each item, and each tensor's first tile and axes.
    [this.lenses, this.pages, this.planes] = [new Map(), new Map(), new Map()];
    this.useTies(null);
  }

  // Python ran the backward pass once per tie rule; a variant holds whatever came out differently.
  useTies(rule) {
    const patch = this.trace.variants[rule] ?? { tensors: {}, items: {} };
    this.ties = rule in this.trace.variants ? rule : null;
    this.tensors = this.held.map((tensor, id) => ({ ...tensor, ...patch.tensors[id], id }));
    this.items = this.trace.items.map((item, id) => ({ ...item, ...patch.items[id], id }));
  }

  // Tensors with other tiles, from a kernel. Their cards keep their places in the graph.
  take({ tensors }) {
    for (const tensor of tensors) this.held[tensor.id] = { ...this.held[tensor.id], ...tensor };
    this.useTies(this.ties);
  }

  // The same model, but a step's large tensors have the numbers of a few cells, and it has their routes.
  through(lens, item) {
    const tensors = this.tensors.map((tensor) => {
      const { value, grads, ...window } = lens.tensors[tensor.id] ?? {};
      if (!grads) return tensor;
      const layers = tensor.grads.map((layer, k) => ({ ...layer, ...grads[k] }));
      return { ...tensor, ...window, value: tensor.value && { ...tensor.value, ...value }, grads: layers };
    });
    const [forward, backward] = ["forward", "backward"].map((phase) => ({ ...item[phase], ...lens.item[phase] }));
    const items = this.items.with(item.id, { ...item, routes: lens.item.routes, unpacked: undefined, forward, backward });
    return Object.assign(Object.create(this), { tensors, items });
  }

  // Step 0 is the level before anything ran; then each item forward, then each item backward.
  steps(level) {
    const items = this.trace.levels[level].items;
    const failed = this.trace.stopped_at ?? -1;
    const reached = items.filter((id) => this.items[id].time[1] >= failed).reverse();
    return [
      { phase: "start", item: items[0] ?? null },
      ...items.map((item) => ({ phase: "forward", item })),
      ...reached.map((item) => ({ phase: "backward", item })),
    ];
  }

  // Ops are numbered as they ran. Those before `made` have run forward, those from `undone` on backward.
  clock({ phase, item }) {
    if (item === null) return { made: Infinity, undone: -1 };
    const [first, last] = this.items[item].time;
    if (phase === "backward") return { made: Infinity, undone: first };
    return { made: phase === "start" ? first : last + 1, undone: Infinity };
  }

  layer(id, part, clock) {
    const tensor = this.tensors[id];
    if (part === "value") return tensor.made < clock.made ? tensor.value : null;
    return tensor.grads.findLast((layer) => layer.time >= clock.undone) ?? null;
  }

  value(id, cell) {
    const cells = this.tensors[id].value?.cells;
    return cells ? decode(cells[cell]) : undefined;
  }

  gradient(id, cell, undone = -1) {
    const cells = this.layer(id, "grad", { undone })?.cells;
    return cells ? decode(cells[cell]) : undefined;
  }

  // Each route joins an output cell (`source`) to an operand's cell (`target`).
  routes(item) {
    item.unpacked ??= (item.routes ?? []).flatMap((table) =>
      table.source.map((source, k) => ({
        item,
        tensor: table.tensor,
        source,
        target: table.target[k],
        slope: decode(table.slope[k]),
        amount: decode(table.amount[k]),
        reason: table.reasons[k],
      })),
    );
    return item.unpacked;
  }

  // The index of a drawn cell in the whole tensor, which differs when only a window is drawn.
  index(id, cell) {
    const { shape, window } = this.tensors[id];
    const spans = window ?? shape.map((size) => [0, size]);
    const index = [];
    for (const [start, stop] of [...spans].reverse()) {
      index.unshift(start + (cell % (stop - start)));
      cell = Math.floor(cell / (stop - start));
    }
    return index;
  }

  cellName(id, cell) {
    const { name, shape, labels } = this.tensors[id];
    if (!shape.length) return name;
    const loose = name.includes(" ") && !/^[\w.]+(\([^()]*\)|\[[^\][]*\])$/.test(name);
    const index = this.index(id, cell).map((k, axis) => (labels?.[axis].length ? `${k} “${labels[axis][k]}”` : k));
    return `${loose ? `(${name})` : name}[${index.join(", ")}]`;
  }

  // The marked cells that have their numbers on show, each by its place among those.
  markedCells(item, phase) {
    return this.marks(item, phase).flatMap(({ tensor, cell, index }) => {
      const { window } = this.tensors[tensor] ?? {};
      if (!window || !index) return cell === null ? [] : [{ tensor, cell }];
      if (window.some(([start, stop], axis) => index[axis] < start || index[axis] >= stop)) return [];
      return [{ tensor, cell: window.reduce((at, [start, stop], axis) => at * (stop - start) + index[axis] - start, 0) }];
    });
  }

  // The marks that lie on an item, or anywhere inside it.
  marks(item, phase) {
    const within = ({ time }) => item.time[0] <= time && time <= item.time[1];
    return this.trace.marks.filter((mark) => within(mark) && (!phase || mark.phase === phase));
  }
}
