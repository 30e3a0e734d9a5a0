// The routes of the cell under the pointer. A trace has no room for every cell's, so it holds only those of the
// cell that a step opens on. A browser test holds this to the same shapes there.

import { cellArea, enclosing, outline } from "./cells.js";
import { short } from "./numbers.js";

/** @import { Area } from "./cells.js" */

const MOST_LINES = 8; // to one operand. More merge into a ribbon
const RESTS = [0.7, 0.6, 0.8, 0.5, 0.4, 0.3, 0.2, 0.87, 0.13]; // along a curve, best first

/** @type {(curve: number[][], t: number) => number[]} */
export function pointOn([a, b, c, d], t) {
  const u = 1 - t;
  return [0, 1].map((k) => u * u * u * a[k] + 3 * u * u * t * b[k] + 3 * u * t * t * c[k] + t * t * t * d[k]);
}

// A curve that leaves and arrives upright.
function bend(x0, y0, x1, y1) {
  const heights = [y0, (y0 + y1) / 2, (y0 + y1) / 2, y1];
  return [x0, x0, x1, x1].map((x, k) => [x, heights[k]]);
}

const spelled = (curve) => `${curve[0]}C${curve.slice(1).join(" ")}`;

/** @type {(d: string, kind: string, width?: number) => Trace.Shape} */
const pathShape = (d, kind, width) => ({ tag: "path", kind, at: { d, ...(width && { "stroke-width": width }) } });

/** @type {(start: Area, end: Area) => number[][]} */
function toCorner(start, end) {
  const [x, y] = [start.x + start.w / 2, start.y + start.h / 2];
  const [dx, dy] = [end.x + end.w - 9 - x, end.y + 1 - y];
  return [0, 1, 2, 3].map((k) => [x + (dx * k) / 3, y + (dy * k) / 3].map(Math.floor));
}

/** @type {(a: Area, b: Area) => number} */
function overlap(a, b) {
  const both = enclosing([a, b]);
  return Math.max(0, a.w + b.w - both.w) * Math.max(0, a.h + b.h - both.h);
}

export class Fan {
  /**
   * @param {Model} model
   * @param {Item} item
   * @param {"forward" | "backward"} phase
   * @param {Cell} focus
   * @param {Trace.Stage | null} stage
   */
  constructor(model, item, phase, focus, stage = item[phase].stage) {
    this.model = model;
    this.side = item[phase];
    this.output = item.outputs[0];
    this.stage = /** @type {Trace.Stage} */ (stage);
    this.backward = phase === "backward";
    this.part = this.backward ? "grad" : "value";
    this.fromResult = focus.tensor === this.output;
    const touches = ({ tensor, source, target }) =>
      this.fromResult ? source === focus.cell : tensor === focus.tensor && target === focus.cell;
    const all = model.routes(item);
    this.routes = all.filter((r) => touches(r) && this.panel(r.tensor) && !(this.side.selects && r.slope === 0));
    // The cells that the same results were computed from: a row and a column, say.
    const sources = new Set(this.routes.map((route) => route.source));
    this.partners = all.filter((route) => sources.has(route.source) && route.tensor !== focus.tensor);
  }

  panel(tensor, part = this.part) {
    return this.stage.panels.find((panel) => panel.tensor === tensor && panel.part === part && panel.cw);
  }

  area(tensor, cell, part = this.part) {
    return cellArea(this.model.tensors[tensor], /** @type {Trace.Panel} */ (this.panel(tensor, part)), cell);
  }

  /** @param {Route} route */
  ends(route) {
    return [this.area(this.output, route.source), this.area(route.tensor, route.target)];
  }

  overlay() {
    /** @type {Trace.Overlay} */
    const drawn = { under: [], over: [], tokens: [] };
    for (const tensor of new Set(this.routes.map((route) => route.tensor))) {
      const routes = this.routes.filter((route) => route.tensor === tensor);
      const heights = new Set(routes.map((route) => `${this.ends(route).map(({ y }) => y)}`));
      const most = heights.size === 1 && this.panel(tensor)?.font ? MOST_LINES : 2;
      if (this.stage.crossing || (this.side.many && routes.length > most)) this.bundle(drawn, routes);
      else for (const route of routes) this.line(drawn, route);
    }
    this.settle(drawn.tokens.filter((token) => !token.kind));
    if (this.side.many) drawn.over.push(...this.windows());
    return drawn;
  }

  /** @type {(route: Route, curve: number[][], kind: string) => Trace.Token[]} */
  token(route, curve, kind) {
    const number = this.backward ? route.amount : this.model.value(route.tensor, route.target);
    if (number === undefined || (kind && this.backward && number === 0)) return [];
    const text = (kind && this.backward && number > 0 ? "+" : "") + short(number);
    const [h, squeeze] = kind ? [16, 0.88] : [20, 1];
    const w = Math.max(h, Math.ceil((8 + 7.4 * text.length) * squeeze));
    return [{ text, kind, w, h, curve, rest: null, value_of: this.backward ? null : route.tensor }];
  }

  /** @type {(drawn: Trace.Overlay, route: Route) => void} */
  line({ under, over, tokens }, route) {
    const [a, b] = this.ends(route);
    const curve = bend(a.x + a.w / 2, a.y + a.h - 1, b.x + b.w / 2, b.y + 1);
    const d = `M${spelled(curve)}`;
    if (this.backward && route.amount === 0 && route.slope === 0) {
      under.push(pathShape(d, `route blocked${route.reason?.includes("tie") ? " tie" : ""}`, 1.4));
      return;
    }
    const largest = Math.max(...this.routes.map(({ amount }) => Math.abs(amount)).filter(Number.isFinite), 1e-300);
    const share = Math.min(1, Math.abs(route.amount) / largest || 0);
    under.push(pathShape(d, "route", this.backward ? 1.3 + 2 * share : 1.4));
    over.push(pathShape(d, "thread"), pathShape(`M${curve[0]}h0M${curve[3]}h0`, "dots"));
    tokens.push(...this.token(route, curve, ""));
  }

  /** @type {(drawn: Trace.Overlay, routes: Route[]) => void} */
  bundle({ under, over, tokens }, routes) {
    const [a, b] = [0, 1].map((k) => enclosing(routes.map((route) => this.ends(route)[k])));
    if (this.stage.crossing) {
      const { x, y, w, h } = enclosing([a, b, ...routes.map((r) => this.area(r.tensor, r.target, "value"))]);
      under.push(pathShape(`M${x},${y + 1}h${w}v${h - 2}h${-w}z`, "ribbon"));
    } else {
      const d = `M${spelled(bend(a.x, a.y + a.h, b.x, b.y))}L${spelled(bend(b.x + b.w, b.y, a.x + a.w, a.y + a.h))}z`;
      under.push(pathShape(d, "ribbon"));
      over.push(pathShape(d, "veil"));
    }
    for (const route of this.panel(routes[0].tensor)?.font && routes.length <= 16 ? routes : []) {
      const [result, operand] = this.ends(route);
      const curve = this.fromResult ? toCorner(result, operand) : toCorner(operand, result).reverse();
      for (const token of this.token(route, curve, "small")) {
        const stays = this.backward && this.fromResult && operand.h >= (token.text.length <= 3 ? 26 : 31);
        tokens.push({ ...token, rest: stays ? 1 : null });
      }
    }
  }

  /** @param {Trace.Token[]} tokens */
  settle(tokens) {
    const taken = [];
    const [starts, ends] = [0, 3].map((k) => new Set(tokens.map(({ curve }) => curve[k][0])).size);
    const covered = (area, others) => others.reduce((sum, other) => sum + overlap(area, other), 0);
    const cost = (area) => Math.floor(covered(area, this.stage.panels) + 3 * covered(area, taken) + 0.001);
    for (const token of tokens) {
      const places = RESTS.map((t) => (ends < starts ? 1 - t : t)).map((rest) => {
        const [x, y] = pointOn(token.curve, rest);
        return { rest, x: x - token.w / 2 - 1, y: y - 10.5, w: token.w + 2, h: 21 };
      });
      const best = places.reduce((a, b) => (cost(b) < cost(a) ? b : a));
      if (taken.some((other) => overlap(best, other) > 100)) continue;
      token.rest = best.rest;
      taken.push(best);
    }
  }

  windows() {
    const cells = [
      ...this.routes.map((route) => ({ tensor: this.output, target: route.source, part: this.part })),
      ...this.routes.filter(() => this.backward).map((route) => ({ ...route, part: "grad" })),
      ...this.partners.map((route) => ({ ...route, part: "value" })),
    ];
    const planes = new Map();
    for (const { tensor, target, part } of cells.filter(({ tensor, part }) => this.panel(tensor, part))) {
      const area = this.area(tensor, target, part);
      const key = `${part} ${tensor} ${area.plane}`;
      planes.set(key, (planes.get(key) ?? new Map()).set(target, area));
    }
    return [...planes].flatMap(([key, own]) => {
      const [areas, whole] = [[...own.values()], enclosing([...own.values()])];
      const isFull = whole.w * whole.h === areas.length * areas[0].w * areas[0].h;
      return (isFull ? [whole] : areas).map((area) => outline(area, `window ${key.split(" ")[0]}`));
    });
  }
}
