// The words beside the close-up: source line, formula, what happened to these numbers, and the tie switch.

import { html, refill, svg } from "./dom.js";
import { percent, precise, short, term } from "./numbers.js";

const TERMS_WRITTEN = 6;
const CAUSES_WRITTEN = 4;

export class Notes {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.focus = html("div", { class: "focus" });
    this.node = html("div", { class: "notes" });
  }

  draw() {
    const { near: model, current, level, explorer } = this.view;
    if (current.phase === "start") {
      const { heading, text } = model.trace.levels[level];
      const keys =
        this.view === this.view.player.views[0] &&
        `Keys: ← → step, Space plays, S sets the speed, C picks a cell, Esc goes back${
          model.trace.graph === false ? "" : ", Enter opens a group, / finds a name, + − 0 zoom"
        }.`;
      return refill(
        this.node,
        html("h3", {}, heading),
        html("p", {}, text),
        keys && html("p", { class: "quiet" }, keys),
      );
    }
    const item = model.items[current.item];
    const side = item[current.phase];
    const marks = model.ties ? [] : model.marks(item, current.phase);
    refill(
      this.node,
      html("h3", {}, `${item.label}, ${current.phase}`),
      item.source &&
        html("div", { class: "source" }, html("code", {}, item.source.code), html("span", {}, item.source.where)),
      marks.map((mark) => html("p", { class: "mark", role: "note" }, mark.note)),
      side.formulas.length > 0 &&
        html(
          "div",
          { class: "formulas" },
          side.formulas.map((formula) => html("span", {}, formula)),
        ),
      html("p", {}, unbroken(side.text)),
      side.rounds && roundsChart(side.rounds, current.phase),
      item.level != null &&
        html("button", { type: "button", class: "open", onclick: () => this.view.openLevel(item.level) }, item.opens),
      this.focus,
      current.phase === "backward" && !model.ties && causeLists(model, item, side),
      (item.definition || (item.defined && explorer.link)) &&
        !model.ties &&
        html(
          "button",
          { type: "button", class: "open", onclick: () => this.view.openDefinition() },
          "Open its definition",
        ),
      item.ties && "first" in model.trace.variants && current.phase === "backward" && this.tieSwitch(item),
      side.check &&
        !(side.check.ok && marks.length) && // a wrong rule can pass a check, and gets no praise for it
        html(
          "p",
          { class: `check ${side.check.ok ? "good" : "bad"}` },
          `${side.check.ok ? "✓" : "⚠"} ${side.check.text}`,
        ),
      side.memory && html("p", { class: "quiet held" }, side.memory),
    );
  }

  tieSwitch(item) {
    const { model } = this.view;
    const recorded = model.trace.items[item.id].ties;
    const option = (rule) =>
      html(
        "button",
        {
          type: "button",
          "data-rule": rule,
          "data-key": `ties ${rule}`,
          "aria-pressed": String(rule === item.ties),
          onclick: () => this.view.useTies(rule === recorded ? null : rule),
        },
        rule,
      );
    return html(
      "div",
      { class: "ties", role: "group", "aria-label": "Tie rule" },
      html("span", {}, "Ties"),
      Object.keys(model.trace.variants).map(option),
    );
  }

  // The arithmetic of the cell in focus.
  drawFocus(focus, routes, many) {
    const { near: model, current, others } = this.view;
    if (!routes.length) {
      // Beside another view, a route that is missing is the difference to be seen.
      const missing =
        focus && others.length > 0 && `No route is drawn for ${model.cellName(focus.tensor, focus.cell)}.`;
      return refill(this.focus, missing && html("p", { class: "working" }, unbroken(missing)));
    }
    const { item } = routes[0];
    const isOutput = focus.tensor === item.outputs[0];
    const write = current.phase === "forward" ? forwardLine : isOutput ? departureLine : arrivalLine;
    refill(
      this.focus,
      html("p", { class: "working" }, unbroken(write(model, item, focus, routes))),
      item.jacobian && current.phase === "backward" && jacobianTable(model, item, routes),
      many && html("p", { class: "quiet" }, "Point at any cell to see its routes."),
    );
  }
}

// For each large operand: where the zeros and NaNs of its whole gradient began.
/** @type {(model: Model, item: Item, side: Trace.Side) => Element[]} */
function causeLists(model, item, { plates }) {
  const operands = plates.filter((id) => !item.outputs.includes(id)).map((id) => model.tensors[id]);
  /** @param {any[]} cause */
  const row = ([words, share]) => [
    html("b", {}, percent(share)),
    html("i", { style: `--share:${Math.max(3, 100 * share)}%` }),
    html("span", {}, words),
  ];
  /** @param {Trace.Tensor} tensor */
  const list = ({ why = "", causes = [] }) =>
    html("div", { class: "causes" }, html("p", {}, why), causes.slice(0, CAUSES_WRITTEN).map(row));
  return operands.filter(({ why }) => why).map(list);
}

// A norm through the rounds of a fold, given as powers of ten: a slope means vanishing or exploding.
function roundsChart(powers, phase) {
  const finite = powers.filter((power) => power !== null);
  const title = `${phase === "backward" ? "Gradient" : "Value"} norm by round, log scale`;
  if (!finite.length)
    return html("p", { class: "check bad" }, `⚠ ${title.split(" ")[0]}s are NaN or ∞ in every round.`);
  const [low, high] = [Math.floor(Math.min(...finite) - 0.01), Math.ceil(Math.max(...finite) + 0.01)];
  const across = (k) => 44 + (252 * k) / Math.max(1, powers.length - 1);
  const points = powers.flatMap((power, k) =>
    power === null ? [] : `${across(k)},${20 + (48 * (high - power)) / (high - low)}`,
  );
  const broken = [powers.indexOf(null), powers.lastIndexOf(null)].map(across);
  const label = (x, y, text, style = "") => svg("text", { class: `label ${style}`, x, y }, text);
  return svg(
    "svg",
    { class: `rounds ${phase}`, viewBox: "0 0 300 84", role: "img", "aria-label": title },
    label(44, 11, title),
    label(39, 25, short(10 ** high), "end"),
    label(39, 70, low < -45 ? `≤${short(1e-46)}` : short(10 ** low), "end"),
    label(44, 82, "first"),
    label(296, 82, "last", "end"),
    finite.length < powers.length && [
      svg("rect", { class: "lost", x: broken[0] - 1, y: 18, width: broken[1] - broken[0] + 2, height: 51 }),
      label(170, 82, "shaded: NaN or ∞", "middle alarm"),
    ],
    svg("path", { class: "edge", d: "M44 18V69H296" }),
    svg("polyline", { class: "route", points: points.join(" "), "stroke-width": 2 }),
  );
}

// A line never breaks inside an index.
function unbroken(text) {
  return text.replace(/\[[\d, ]+\]/g, (index) => index.replaceAll(" ", "\u00a0"));
}

// Long terms, such as the cells of a 4-D weight, are written fewer at a time.
function written(terms, joint = " + ") {
  const most = terms.some((text) => text.length > 28) ? 3 : TERMS_WRITTEN;
  const rest = terms.length - most + 1;
  return (rest > 1 ? [...terms.slice(0, most - 1), `… ${rest} more`] : terms).join(joint);
}

/** @type {(model: Model, item: Item, focus: Cell, routes: Route[]) => string} */
function forwardLine(model, item, focus, routes) {
  const output = item.outputs[0];
  const stated = (tensor, cell) => `${model.cellName(tensor, cell)} = ${precise(model.value(tensor, cell))}`;
  if (focus.tensor !== output) {
    return `${stated(focus.tensor, focus.cell)} goes into ${written(
      routes.map((route) => model.cellName(output, route.source)),
      ", ",
    )}`;
  }
  if (!item.products)
    return `${stated(output, focus.cell)}, from ${item.whole ? "" : "these of the cells on show: "}${written(
      routes.map((route) => stated(route.tensor, route.target)),
      ", ",
    )}`;
  // In a sum of products, one factor's slope is the other factor.
  const [left, right] = item.inputs;
  const pairs = routes
    .filter((route) => route.tensor === left)
    .map((route) => `${term(model.value(left, route.target))} × ${term(route.slope)}`);
  const added = routes
    .filter((route) => route.tensor !== left && route.tensor !== right)
    .map((route) => term(model.value(route.tensor, route.target)));
  return `${model.cellName(output, focus.cell)} = ${written([...pairs, ...added])} = ${precise(model.value(output, focus.cell))}`;
}

/** @type {(model: Model, item: Item, focus: Cell, routes: Route[]) => string} */
function departureLine(model, item, focus, routes) {
  const sent = routes.filter((route) => route.amount !== 0 || (route.reason && routes.length <= 2));
  const each = sent.map(
    (route) =>
      `${precise(route.amount)} to ${model.cellName(route.tensor, route.target)}${route.reason ? ` (${route.reason})` : ""}`,
  );
  const holds = `${model.cellName(focus.tensor, focus.cell)} has gradient ${precise(model.gradient(focus.tensor, focus.cell))}`;
  const flat = routes.length > 0 && routes.every((route) => route.slope === 0);
  const sends = item.whole ? "and sends" : "and, of the cells on show, sends";
  return `${holds} ${sends} ${each.length ? written(each, ", ") : flat ? "nothing: every slope is 0" : "nothing"}.`;
}

/** @type {(model: Model, item: Item, focus: Cell, routes: Route[]) => string} */
function arrivalLine(model, item, { tensor, cell }, routes) {
  const name = `∂L/∂${model.cellName(tensor, cell)}`;
  const total = precise(model.gradient(tensor, cell, item.time[0]));
  if (item.nonlinear) return `${name} = ${total}`;
  if (!item.whole) {
    const terms = routes.map(
      (route) => `${term(model.gradient(item.outputs[0], route.source))} × ${term(route.slope)}`,
    );
    const amount = precise(routes.reduce((sum, route) => sum + route.amount, 0));
    return `${name} = ${total}. The routes on show bring ${written(terms)} = ${amount}${reasonsOf(routes)}.`;
  }
  const earlier = model.gradient(tensor, cell, item.time[1] + 1);
  const plain = routes.every((route) => route.slope === 1) && (routes.length > 1 || earlier !== undefined);
  const product = (route) => {
    const incoming = term(model.gradient(item.outputs[0], route.source));
    return plain ? incoming : `${incoming} × ${term(route.slope)}`;
  };
  const terms = [...(earlier === undefined ? [] : [`${term(earlier)} from before`]), ...routes.map(product)];
  // A hook, or a learner's own backward pass, may leave another number than the sum of what arrived.
  const { unrouted } = model.tensors[tensor];
  const sum = routes.reduce((part, route) => part + route.amount, earlier ?? 0);
  const scale = routes.reduce((part, route) => part + Math.abs(route.amount), Math.abs(earlier ?? 0));
  if (unrouted && Math.abs(sum - model.gradient(tensor, cell, item.time[0])) > 1e-3 * scale)
    return `${written(terms)} = ${precise(sum)} arrives, but ${unrouted.op} makes ${name} = ${total}`;
  return `${name} = ${written(terms)} = ${total}${reasonsOf(routes)}`;
}

function reasonsOf(routes) {
  const reasons = [...new Set(routes.map((route) => route.reason).filter(Boolean))];
  return reasons.length ? ` (${reasons.join(", ")})` : "";
}

// For softmax and its kin, where every cell of a row moves every other: the slopes as a table.
/** @type {(model: Model, item: Item, shown: Route[]) => Element | null} */
function jacobianTable(model, item, shown) {
  const all = model.routes(item).filter((route) => route.tensor === item.inputs[0]);
  const targets = [...new Set(all.filter((route) => route.source === shown[0].source).map((route) => route.target))];
  const sources = [...new Set(all.filter((route) => targets.includes(route.target)).map((route) => route.source))];
  if (targets.length > 5 || sources.length > 5) return null;
  const slope = (source, target) => {
    const route = all.find((other) => other.source === source && other.target === target);
    return html("td", { class: route && shown.includes(route) ? "on" : null }, short(route?.slope ?? 0));
  };
  const row = (source) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, `${short(model.gradient(item.outputs[0], source))} ×`),
      targets.map((target) => slope(source, target)),
    );
  const total = (target) =>
    html("th", {}, short(all.filter((route) => route.target === target).reduce((sum, route) => sum + route.amount, 0)));
  return html(
    "table",
    { class: "jacobian" },
    html("caption", {}, "Each incoming gradient times its row of slopes:"),
    sources.map(row),
    html("tr", { class: "total" }, html("th", { scope: "row" }, "sum"), targets.map(total)),
  );
}
