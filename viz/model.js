// Reading a trace: its steps, and what each tensor holds at a step. docs/trace.md gives the format.

import { decode } from "./numbers.js";
import { cellOf, indexOf } from "./tiles.js";

export const TRACE_VERSION = 2;

const lengths = (window) => window.map(([start, stop]) => stop - start);

export class Model {
  /** @type {Trace.Tensor[]} */ tensors = [];
  /** @type {Item[]} */ items = [];
  /** @type {string | null} */ ties = null;
  // What the reader has chosen: the lens of each item, and each tensor's first tile and axes.
  /** @type {Map<number, Trace.Lens | null>} */ lenses = new Map();
  /** @type {Map<number, number>} */ pages = new Map();
  /** @type {Map<number, number[]>} */ planes = new Map();

  /** @param {Trace.Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.held = [...trace.tensors]; // a kernel may add to their tiles
    this.useTies(trace.what_if ?? null);
  }

  // Python ran the backward pass once per tie rule; a variant holds whatever came out differently.
  useTies(rule) {
    const patch = this.trace.variants[rule] ?? { tensors: {}, items: {} };
    this.ties = rule in this.trace.variants ? rule : null;
    this.tensors = this.held.map((tensor, id) => ({ ...tensor, ...patch.tensors[id] }));
    this.items = this.trace.items.map((item, id) => Object.assign({ id }, item, patch.items[id]));
  }

  get recordedTies() {
    return [...new Set(this.trace.items.flatMap((item) => item.ties ?? []))];
  }

  // The tie rule that is being tried, unless it is the program's own.
  get whatIf() {
    return this.recordedTies.join() === this.ties ? null : this.ties;
  }

  // Tensors with other tiles, from a kernel. Their cards keep their places in the graph.
  take({ tensors }) {
    for (const tensor of tensors) this.held[tensor.id] = { ...this.held[tensor.id], ...tensor };
    this.useTies(this.ties);
  }

  // The same model, but a step's large tensors have the numbers of a few cells, and it has their routes.
  /** @type {(lens: Trace.Lens, item: Item) => Model} */
  through(lens, item) {
    const tensors = this.tensors.map((tensor) => {
      const { value, grads, ...window } = lens.tensors[tensor.id] ?? {};
      if (!grads) return tensor;
      const layers = tensor.grads.map((layer, k) => ({ ...layer, ...grads[k] }));
      return { ...tensor, ...window, value: tensor.value && { ...tensor.value, ...value }, grads: layers };
    });
    const [forward, backward] = ["forward", "backward"].map((phase) => ({ ...item[phase], ...lens.item[phase] }));
    const items = this.items.with(item.id, {
      ...item,
      routes: lens.item.routes,
      unpacked: undefined,
      forward,
      backward,
    });
    return Object.assign(Object.create(this), { tensors, items });
  }

  /** @type {(id: number, part: "value" | "grad", clock: Clock) => Trace.Layer | null} */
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
    const cells = this.layer(id, "grad", { made: Infinity, undone })?.cells;
    return cells ? decode(cells[cell]) : undefined;
  }

  // Each route joins an output cell (`source`) to an operand's cell (`target`).
  /** @type {(item: Item) => Route[]} */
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
    if (!window) return indexOf(shape, cell);
    return indexOf(lengths(window), cell).map((k, axis) => window[axis][0] + k);
  }

  cellName(id, cell) {
    const { name, shape, labels } = this.tensors[id];
    if (!shape.length) return name;
    const loose = / |^−/.test(name) && !/^[\w.]+(\([^()]*\)|\[[^\][]*\])$/.test(name);
    const index = this.index(id, cell).map((k, axis) => (labels?.[axis].length ? `${k} “${labels[axis][k]}”` : k));
    return `${loose ? `(${name})` : name}[${index.join(", ")}]`;
  }

  // The marked cells that have their numbers on show, each by its place among those.
  /** @type {(item: Item, phase: string) => Cell[]} */
  markedCells(item, phase) {
    return this.marks(item, phase).flatMap(({ tensor, cell, index }) => {
      if (tensor === null) return [];
      const { window } = this.tensors[tensor];
      if (!window || !index) return cell === null ? [] : [{ tensor, cell }];
      const [sizes, inside] = [lengths(window), window.map(([start], axis) => index[axis] - start)];
      return inside.every((k, axis) => k >= 0 && k < sizes[axis]) ? [{ tensor, cell: cellOf(sizes, inside) }] : [];
    });
  }

  // The marks that lie on an item, or anywhere inside it.
  /** @type {(item: Item, phase?: string) => Trace.Mark[]} */
  marks(item, phase) {
    const within = ({ time }) => item.time[0] <= time && time <= item.time[1];
    return this.trace.marks.filter((mark) => within(mark) && (!phase || mark.phase === phase));
  }
}
