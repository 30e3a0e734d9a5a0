// Every path from the loss to one cell, and the chain rule along the strongest of them.

import { html, refill } from "./dom.js";
import { precise, term } from "./numbers.js";

const PATHS_WRITTEN = 4;
const HOPS_WRITTEN = 10;
const NO_SUM = "With ∞ or NaN about, the order of adding and multiplying matters, so paths need not add up.";

export class Paths {
  /** @type {Map<number, Set<number>>} */ cells = new Map(); // on some path, by tensor
  /** @type {Set<number>} */ times = new Set();
  /** @type {Set<string>} */ leftOut = new Set(); // the ops on the way whose routes the picture lacks
  known = new Map();
  tables = new Map();

  /**
   * @param {Model} model
   * @param {number} level
   * @param {Cell} chosen
   */
  constructor(model, level, { tensor, cell }) {
    this.model = model;
    const open = new Set();
    for (let /** @type {number | null} */ id = level; id !== null; id = model.trace.levels[id].parent) open.add(id);
    this.closed = model.items.filter((item) => item.kind !== "op" && item.whole && !open.has(item.level));
    const found = this.into(tensor, cell);
    this.count = found.count;
    this.fromLoss = found.fromLoss;
    this.strongest = found.strongest;
  }

  // The paths can be counted only where none of their routes is left out.
  get intro() {
    const { count, fromLoss, leftOut, strongest } = this;
    if (leftOut.size) {
      const lacking = `The routes of ${[...leftOut].join(", ")} are left out of this picture`;
      if (count === 1 && !strongest[0].hops.length) return `${lacking}, so its paths cannot be drawn.`;
      return `${lacking}, so a line that starts there may stand for many paths. Multiply the slopes along each.`;
    }
    if (!fromLoss) return "No path from the loss leads here.";
    const paths = fromLoss === 1 ? "One path leads" : `${precise(fromLoss)} paths lead`;
    const broken = count > fromLoss ? " from the loss, and the others break off" : "";
    return `${paths} here${broken}. Multiply the slopes along ${count === 1 ? "it" : "each, then add the paths"}.`;
  }

  // The steps that use a tensor. A closed group that has routes of its own counts as one step.
  consumers(tensor) {
    const covers = (group, item) => group.time[0] <= item.time[0] && item.time[1] <= group.time[1];
    const groups = this.closed.filter((group) => group.routes?.some((table) => table.tensor === tensor));
    const ops = this.model.items.filter((item) => item.kind === "op" && item.inputs.includes(tensor));
    return [...groups, ...ops].filter((item) => !groups.some((group) => group.id < item.id && covers(group, item)));
  }

  arrivals(tensor, cell) {
    if (!this.tables.has(tensor)) {
      this.tables.set(
        tensor,
        this.consumers(tensor).flatMap((item) => this.model.routes(item).filter((route) => route.tensor === tensor)),
      );
    }
    return this.tables.get(tensor).filter((route) => route.target === cell);
  }

  // Paths multiply in number, so each cell keeps their count and only its strongest few.
  into(tensor, cell) {
    const key = `${tensor}:${cell}`;
    if (this.known.has(key)) return this.known.get(key);
    const { model } = this;
    this.cells.set(tensor, (this.cells.get(tensor) ?? new Set()).add(cell));
    const arrivals = model.tensors[tensor].grads.length ? this.arrivals(tensor, cell) : [];
    const paths = [];
    let [count, fromLoss] = [0, tensor === model.trace.loss ? 1 : 0];
    for (const route of arrivals) {
      const before = this.into(route.item.outputs[0], route.source);
      this.times.add(route.item.time[0]);
      count += before.count;
      fromLoss += before.fromLoss;
      const times = (value) => (route.slope === 0 && route.amount === 0 ? 0 : value * route.slope);
      paths.push(
        ...before.strongest.map((path) => ({ ...path, hops: [...path.hops, route], value: times(path.value) })),
      );
    }
    const origin = this.origin(tensor, cell, arrivals);
    if (origin) paths.push({ tensor, cell, hops: [], ...origin, start: origin.value });
    const size = ({ value }) => (Number.isNaN(value) ? Infinity : Math.abs(value));
    paths.sort((a, b) => size(b) - size(a) || 0);
    this.known.set(key, { count: count + (origin ? 1 : 0), fromLoss, strongest: paths.slice(0, PATHS_WRITTEN) });
    return this.known.get(key);
  }

  // A path starts at the loss, where the picture's routes end, or at a cell that nothing reaches.
  origin(tensor, cell, arrivals) {
    const { model } = this;
    const gradient = model.gradient(tensor, cell) ?? 0;
    if (tensor === model.trace.loss) return { value: gradient };
    const { unrouted } = model.tensors[tensor];
    const routed = (time) =>
      this.consumers(tensor).some((item) => item.whole && item.time[0] <= time && time <= item.time[1]);
    if (unrouted && !unrouted.times.every(routed)) {
      this.leftOut.add(unrouted.op);
      const rest = arrivals.reduce((left, route) => left - route.amount, gradient);
      return { value: rest, why: `through ${unrouted.op}, whose routes are not in the picture` };
    }
    if (arrivals.length) return null;
    return {
      value: 0,
      why: [...new Set(this.consumers(tensor).map((item) => item.silent?.[`${tensor}:${cell}`]))].join(", "),
    };
  }

  touches(item) {
    return [...this.times].some((time) => item.time[0] <= time && time <= item.time[1]);
  }
}

/** @type {(model: Model, path: any) => Element} */
function drawPath(model, path) {
  const chip = (tensor, cell) => html("span", { class: "chip" }, model.cellName(tensor, cell));
  const hop = (route) =>
    html(
      "span",
      { class: "leg" },
      html(
        "span",
        { class: `hop ${route.reason ? "blocked" : ""}` },
        html("b", {}, `× ${term(route.slope)}`),
        html("small", {}, route.reason ?? route.item.label),
      ),
      chip(route.tensor, route.target),
    );
  const skipped = path.hops.length > HOPS_WRITTEN ? path.hops.slice(4, -5) : [];
  const merged = {
    ...skipped.at(-1),
    slope: skipped.reduce((product, route) => product * route.slope, 1),
    item: { label: `${skipped.length} steps` },
  };
  merged.reason = skipped.find((route) => route.reason)?.reason;
  const hops = skipped.length ? [...path.hops.slice(0, 4), merged, ...path.hops.slice(-5)] : path.hops;
  const product = [path.start, ...hops.map((route) => route.slope)].map(term).join(" × ");
  return html(
    "li",
    {},
    html("div", { class: "legs" }, chip(path.tensor, path.cell), hops.map(hop)),
    html(
      "div",
      { class: "product" },
      hops.length > 0 && `${product} = `,
      html("b", {}, precise(path.value)),
      path.why && html("span", { class: "why" }, `${model.cellName(path.tensor, path.cell)}: ${path.why}`),
    ),
  );
}

/** @type {(node: Element, view: View) => void} */
export function drawChain(node, view) {
  const { model, selected, lit } = view;
  if (!selected || !lit) return;
  const tensor = model.tensors[selected.tensor];
  const name = model.cellName(selected.tensor, selected.cell);
  const gradient = model.gradient(selected.tensor, selected.cell);
  const close = html("button", { type: "button", class: "open", onclick: () => view.select(null) }, "Back to the step");
  const heading = (text) => html("header", {}, html("h3", {}, text), close);
  if (gradient === undefined)
    return refill(node, heading(`${name} has no gradient`), html("p", {}, tensor.no_gradient));
  // Paths that carry nothing are written out only when they are the whole story, or there is room.
  const carrying = lit.strongest.filter((path) => path.value !== 0);
  const listed = lit.count <= 3 ? lit.strongest : carrying.length ? carrying : lit.strongest.slice(0, 3);
  const rest = lit.count - listed.length;
  const remainder = listed.reduce((left, path) => left - path.value, gradient);
  const others =
    rest > 0
      ? [
          `${term(Math.abs(remainder) < 1e-5 * Math.abs(gradient) ? 0 : remainder)} from ${lit.leftOut.size ? "the other paths" : `${precise(rest)} other path${rest > 1 ? "s" : ""}`}`,
        ]
      : [];
  const sum = [...listed.map((path) => term(path.value)), ...others].join(" + ");
  const total = `∂L/∂${name} = ${sum} = ${precise(gradient)}`;
  const bent = model.items.find((item) => item.nonlinear && lit.touches(item));
  const stop = model.trace.stopped_at ?? -1;
  const unfinished = lit.consumers(selected.tensor).some((item) => item.time[0] <= stop);
  refill(
    node,
    heading(`Why ∂L/∂${name} = ${precise(gradient)}`),
    html("p", { class: "quiet" }, selected.tensor === model.trace.loss ? "The backward pass starts here." : lit.intro),
    unfinished && html("p", { class: "mark" }, "This is only part of its gradient: backward stopped with an error."),
    bent && html("p", { class: "mark" }, `The rule of ${bent.label} is not linear in g, so these paths do not add up.`),
    html(
      "ol",
      {},
      listed.map((path) => drawPath(model, path)),
    ),
    lit.count > 1 && !bent && html("p", { class: "working" }, Number.isFinite(remainder) ? total : NO_SUM),
  );
}
