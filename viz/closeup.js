// The close-up of one step: numbers travel along their routes, up going forward and down going back.

import { cellAt, cellBox, cellCount, drawPanel, outline } from "./cells.js";
import { html, refill, svg } from "./dom.js";
import { short } from "./numbers.js";
import {
  LINES_PER_OPERAND,
  curveAlong,
  curveDown,
  enclose,
  pathOf,
  pointOn,
  restingPlaces,
  ribbon,
  windows,
} from "./routes.js";
import { twinCell } from "./together.js";

export class CloseUp {
  constructor(view) {
    this.view = view;
    this.picture = svg("svg", { role: "img" });
    this.node = html("div", { class: "closeup" }, this.picture);
    this.picture.addEventListener("pointerover", (event) => cellAt(event) && view.point(cellAt(event)));
    this.picture.addEventListener("pointerleave", () => view.point(null));
    this.picture.addEventListener("click", (event) => {
      if (cellAt(event) && view.near === view.model) view.select(cellAt(event)); // a lens has too few routes for paths
    });
  }

  draw() {
    const { near: model, current } = this.view;
    this.item = current.phase === "start" ? null : model.items[current.item];
    this.backward = current.phase === "backward";
    this.stage = this.view.stage;
    this.part = this.backward ? "grad" : "value";
    this.routes = (this.item ? model.routes(this.item) : []).filter((route) => this.panel(route.tensor)?.cw);
    // Going forward, only the cells that the result depends on send their value.
    if (!this.backward) this.routes = this.routes.filter((route) => !this.item.selects || route.slope !== 0);
    this.many = Boolean(this.item?.[current.phase].many);
    this.arrived = true;
    this.pointed = false;
    this.shown = [];
    this.progress = 1;
    const { w, h } = this.stage;
    this.picture.setAttribute("viewBox", `0 0 ${w} ${h}`);
    this.picture.setAttribute("aria-label", this.item ? `${this.item.label}, ${current.phase}` : "The inputs");
    this.picture.style.maxWidth = `${w * (h > 300 ? 1 : 1.15)}px`;
    [this.cells, this.under, this.overlay] = ["", "under", "overlay"].map((name) =>
      svg("g", { class: `${name} ${name && current.phase}` }),
    );
    const backing = ({ x, y, w, h }) => svg("rect", { class: "backing", x, y: y + 1, width: w, height: h - 2 });
    const labels = this.stage.labels.map(({ x, y, text, style }) =>
      svg("text", { x, y, class: `label ${style}` }, text),
    );
    const link = ([x0, y0, x1, y1]) =>
      svg("path", {
        class: `route ${current.phase}`,
        "stroke-width": 2,
        d: pathOf(curveDown({ cx: x0, y: y0, h: 0 }, { cx: x1, y: y1 })),
      });
    refill(
      this.picture,
      this.stage.links.map(link),
      this.under,
      this.stage.panels.map(backing),
      this.cells,
      labels,
      this.overlay,
    );
    this.drawCells();
    this.point(null);
  }

  panel(tensor, part = this.part) {
    return this.stage.panels.find((panel) => panel.tensor === tensor && panel.part === part);
  }

  box(tensor, cell, part) {
    return cellBox(this.view.near.tensors[tensor], this.panel(tensor, part), cell);
  }

  get output() {
    return this.item.outputs[0];
  }

  // Until the travelling numbers arrive, their destination shows what it held before this step.
  drawCells() {
    const { near: model, current } = this.view;
    const clock = model.clock(current);
    if (!this.arrived)
      Object.assign(clock, this.backward ? { undone: this.item.time[1] + 1 } : { made: this.item.time[0] });
    refill(
      this.cells,
      this.stage.panels.map((panel) => drawPanel(model, panel, model.layer(panel.tensor, panel.part, clock), this.view.explorer.sample)),
    );
    this.shade();
  }

  // Put a cell in focus: the one under the pointer, or else this step's own.
  point(cell) {
    this.pointed = this.holds(cell);
    this.focusOn(this.pointed ? cell : this.chosen());
  }

  visit(cell) {
    if (this.holds(cell)) this.focusOn(cell);
  }

  holds(cell) {
    return Boolean(cell && this.item && this.panel(cell.tensor)?.cw);
  }

  // A marked cell, or else the one that Python chose. Views agree on it, where they all have that cell.
  chosen() {
    const views = this.view.player.views.filter((view) => view.current.phase !== "start");
    const here = (view, cells) => cells.map((cell) => twinCell(view, cell, this.view)).filter((c) => this.holds(c));
    const marks = ({ near, item, current }) => near.markedCells(item, current.phase);
    const choice = ({ side: { focus } }) => {
      return focus ? [{ tensor: focus[0], cell: focus[1] }] : [];
    };
    const marked = views.flatMap((view) => here(view, marks(view)));
    const worthShowing = (cell) => views.length > 1 || this.routesOf(cell).length > 0;
    return marked.find(worthShowing) ?? views.flatMap((view) => here(view, choice(view)))[0] ?? null;
  }

  focusOn(focus) {
    this.focus = focus;
    this.shown = focus && (this.many || this.pointed) ? this.routesOf(focus) : this.many ? [] : this.routes;
    this.drawRoutes();
    this.shade();
    this.view.notes.drawFocus(focus, focus ? this.routesOf(focus) : [], this.many);
  }

  routesOf({ tensor, cell }) {
    return this.routes.filter((route) =>
      tensor === this.output ? route.source === cell : route.tensor === tensor && route.target === cell,
    );
  }

  // The cells that playing visits in turn when routes are many, so that a window is seen to slide.
  tour() {
    if (!this.many || !this.focus) return [];
    const { tensor } = this.focus;
    const cells = [...Array(cellCount(this.view.near.tensors[tensor])).keys()].map((cell) => ({ tensor, cell }));
    return cells.filter((cell) => this.routesOf(cell).length).slice(0, 6);
  }

  shade() {
    const narrowed = this.pointed || (this.many && this.shown.length > 0);
    const keep = new Set(
      narrowed
        ? this.shown.flatMap((route) => [`${this.output}:${route.source}`, `${route.tensor}:${route.target}`])
        : [],
    );
    if (this.pointed) keep.add(`${this.focus.tensor}:${this.focus.cell}`);
    for (const [tensor, cell] of narrowed ? this.partners() : []) keep.add(`${tensor}:${cell}`);
    for (const node of this.cells.querySelectorAll(".cell")) {
      node.classList.toggle("faint", narrowed && !keep.has(`${node.dataset.tensor}:${node.dataset.cell}`));
    }
  }

  // The operands' cells that the shown output cells were computed from: a row and a column, say.
  partners() {
    const sources = new Set(this.shown.map((route) => route.source));
    const others = (route) => this.focus.tensor === this.output || route.tensor !== this.focus.tensor;
    return this.view.near
      .routes(this.item)
      .filter((route) => sources.has(route.source) && others(route))
      .map((route) => [route.tensor, route.target]);
  }

  drawRoutes() {
    this.tokens = [];
    this.dots = [];
    if (!this.item) return refill(this.overlay);
    const operands = [...new Set(this.shown.map((route) => route.tensor))];
    const lines = operands.map((tensor) =>
      this.drawOperand(
        tensor,
        this.shown.filter((route) => route.tensor === tensor),
      ),
    );
    const tags = this.drawTags();
    restingPlaces(
      this.tokens.filter((token) => token.rest === undefined),
      this.stage.panels,
    );
    const frames = this.many && this.shown.length > 0 && this.drawWindows();
    // Routes pass behind the cells, so numbers stay readable; a thread on top shows which cell each one ends at.
    refill(this.under, lines);
    const threads = [...this.under.querySelectorAll(".route:not(.blocked), .ribbon")].map((line) =>
      svg("path", { class: line.matches(".route") ? "thread" : "veil", d: line.getAttribute("d") }),
    );
    refill(
      this.overlay,
      threads,
      this.dots,
      frames,
      tags,
      this.drawMarks(),
      this.tokens.map((token) => token.node),
    );
    this.animate(this.progress);
  }

  drawOperand(tensor, routes) {
    const { near: model } = this.view;
    const ends = routes.map((route) => [this.box(this.output, route.source), this.box(tensor, route.target)]);
    const matrix = [0, 1].some((k) => ends.some((end) => end[k].y !== ends[0][k].y)) || !this.panel(tensor).font;
    if (this.stage.crossing || (this.many && routes.length > (matrix ? 2 : LINES_PER_OPERAND)))
      return this.drawBundle(tensor, routes, ends);
    const carried = (route) => (this.backward ? route.amount : model.value(tensor, route.target));
    const largest = Math.max(...this.shown.map((route) => Math.abs(route.amount)).filter(Number.isFinite), 1e-300);
    return routes.map((route, k) => {
      const curve = curveDown(...ends[k]);
      const blocked = this.backward && route.amount === 0 && route.slope === 0;
      if (blocked && route.reason?.startsWith("lost a m") && !this.pointed && !this.many) return null;
      if (!blocked && carried(route) !== undefined) this.addToken(short(carried(route)), curve);
      if (!blocked)
        this.dots.push([curve[0], curve[3]].map(([cx, cy]) => svg("circle", { class: "dot", cx, cy, r: 2.2 })));
      const kind = blocked ? (route.reason?.includes("tie") ? "blocked tie" : "blocked") : "";
      const width = this.backward && !blocked ? 1.3 + 2 * Math.min(1, Math.abs(route.amount) / largest || 0) : 1.4;
      return svg("path", { class: `route ${kind}`, d: pathOf(curve), "stroke-width": width.toFixed(1) });
    });
  }

  // Routes to a window, a row or a column are one ribbon, and each amount lands in its cell's corner.
  drawBundle(tensor, routes, ends) {
    const { near: model } = this.view;
    const fromResult = this.focus.tensor === this.output;
    for (const [k, route] of this.panel(tensor).font && routes.length <= 16 ? routes.entries() : []) {
      const [result, operand] = ends[k];
      const number = this.backward ? route.amount : model.value(tensor, route.target);
      if (number === undefined || (this.backward && number === 0)) continue;
      const text = (this.backward && number >= 0 ? "+" : "") + short(number);
      const curve = fromResult ? curveAlong(result, operand) : curveAlong(operand, result).reverse();
      const room = this.panel(tensor).ch >= (text.length <= 3 ? 26 : 31); // else it would cover the cell's own number
      this.addToken(text, curve, this.backward && room && fromResult ? "small" : "small passing", fromResult ? 1 : 0);
    }
    if (!this.stage.crossing)
      return svg("path", { class: "ribbon", d: ribbon(...[0, 1].map((k) => enclose(ends.map((end) => end[k])))) });
    // In matmul's close-up a result lines up with its row and its column, so the ribbon is straight.
    const { x, y, w, h } = enclose([...ends.flat(), ...routes.map((route) => this.box(tensor, route.target, "value"))]);
    return svg("path", { class: "band", d: `M${x} ${y + 1}h${w}v${h - 2}h${-w}z` });
  }

  drawWindows() {
    const { near: model } = this.view;
    const frame = (tensor, cells, part) =>
      this.panel(tensor, part)?.cw > 0 &&
      windows(model.tensors[tensor], this.panel(tensor, part), cells).map((box) => outline(box, `window ${part}`));
    const partners = this.partners();
    return [
      frame(
        this.output,
        this.shown.map((route) => route.source),
        this.part,
      ),
      [...new Set(this.item.inputs)].map((tensor) => [
        this.backward &&
          frame(
            tensor,
            this.shown.filter((route) => route.tensor === tensor).map((route) => route.target),
            "grad",
          ),
        frame(
          tensor,
          partners.filter(([id]) => id === tensor).map(([, cell]) => cell),
          "value",
        ),
      ]),
    ];
  }

  addToken(text, curve, kind = "", rest = undefined) {
    const height = kind.includes("small") ? 16 : 20;
    const width = Math.max(height, (8 + 7.4 * text.length) * (height < 20 ? 0.88 : 1));
    const node = svg(
      "g",
      { class: `token ${kind}` },
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: height / 2 }),
      svg("text", { dy: "0.35em" }, text),
    );
    this.tokens.push({ node, curve, width, rest, passing: kind.includes("passing") });
  }

  // Tags point out single cells: a tie, a gradient that is dropped, a zero that comes back, a sum.
  drawTags() {
    const { near: model } = this.view;
    const tags = this.item[this.view.current.phase].tags.filter((tag) => this.panel(tag.tensor, tag.part)?.cw);
    return tags.map(({ tensor, cell, part, kind, text }) => {
      const box = this.box(tensor, cell, part);
      const single =
        model.tensors[tensor].grid.count <= model.tensors[tensor].grid.cols && this.panel(tensor, part).font > 0;
      const foot = Math.max(
        ...this.stage.panels.filter((panel) => panel.tensor === tensor).map((panel) => panel.y + panel.h),
      );
      const drawn = [kind !== "sum" && outline(box, kind)];
      if (single && kind === "dropped") {
        const curve = curveDown(box, { cx: box.cx, y: foot + 44 });
        this.addToken(short(model.gradient(tensor, cell)), curve, "dropped", 0.42);
        drawn.push(
          svg("path", { class: "route blocked", d: pathOf(curve) }),
          svg("text", { class: "label cross", x: box.cx, y: foot + 55 }, "✕"),
        );
      } else if (single && kind === "filled") {
        const curve = curveDown({ cx: box.cx, y: box.y - 34, h: 0 }, box);
        this.addToken("0", curve, "filled", 0.1);
        drawn.push(svg("path", { class: "route blocked", d: pathOf(curve) }));
      }
      const below = kind === "dropped" ? foot + 68 : foot + 13;
      return [drawn, single && text && svg("text", { class: `label tag ${kind}`, x: box.cx, y: below }, text)];
    });
  }

  drawMarks() {
    const { near: model, current } = this.view;
    const marks = model.ties ? [] : model.markedCells(this.item, current.phase).filter((mark) => this.holds(mark));
    return marks.map((mark) => {
      const box = this.box(mark.tensor, mark.cell);
      const badge = svg(
        "g",
        { class: "badge", transform: `translate(${box.x + box.w - 1} ${box.y + 1})` },
        svg("circle", { r: 7 }),
        svg("text", { dy: "0.35em" }, "!"),
      );
      return [outline(box, "marked"), badge];
    });
  }

  // Numbers travel for the first 80% of a step, land, and then reappear on their routes as labels.
  animate(progress, touring = false) {
    this.progress = progress;
    const travel = Math.min(1, progress / 0.8);
    const eased = travel * travel * (3 - 2 * travel);
    for (const { node, curve, rest, passing } of this.tokens) {
      const [x, y] = pointOn(curve, travel === 1 ? rest : this.backward ? eased : 1 - eased);
      node.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
      node.setAttribute("opacity", travel < 1 ? 1 : passing ? 0 : Math.min(1, (progress - 0.8) / 0.199).toFixed(2));
    }
    if (this.item && !touring && this.arrived !== (travel === 1)) {
      this.arrived = travel === 1;
      this.drawCells();
    }
  }
}
