// The close-up of one step: numbers travel along their routes, up going forward and down going back.

import { cellArea, cellAt, cellCount, cellsIn, outline } from "./cells.js";
import { html, refill, svg } from "./dom.js";
import { Fan, pointOn } from "./fan.js";
import { drawBadge, drawScene, drawShapes, drawToken } from "./scene.js";
import { twinCell } from "./together.js";

// The least width at which a close-up's numbers are 11 pixels high.
/** @param {Trace.Stage} stage */
export function legibleWidth({ w, panels }) {
  return w * Math.max(0.8, ...panels.map(({ font }) => (font ? 11 / font : 0)));
}

export class CloseUp {
  /** @type {Cell | null} */ focus = null;
  /** @type {{token: Trace.Token, node: Element}[]} */ tokens = [];
  arrived = true; // have the travelling numbers landed?
  pointed = false;
  progress = 1;
  under = svg("g");
  cells = svg("g");
  overlay = svg("g", { class: "overlay" });
  picture = svg("svg", { role: "img" }, this.under, this.cells, this.overlay);
  node = html("div", { class: "closeup" }, this.picture);

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.picture.addEventListener("pointerover", (event) => cellAt(event) && view.point(cellAt(event)));
    this.picture.addEventListener("pointerleave", () => view.point(null));
    this.picture.addEventListener("click", (event) => {
      if (cellAt(event) && view.near === view.model) view.select(cellAt(event)); // a lens has too few routes for paths
    });
  }

  draw() {
    const { current, item, stage } = this.view;
    [this.arrived, this.progress] = [true, 1];
    this.picture.setAttribute("class", current.phase);
    this.picture.setAttribute("viewBox", `0 0 ${stage.w} ${stage.h}`);
    this.picture.setAttribute("aria-label", this.view.side ? `${item.label}, ${current.phase}` : "The inputs");
    this.picture.style.maxWidth = `${stage.w * (stage.h > 300 ? 1 : 1.15)}px`;
    this.picture.style.setProperty("--legible", `${legibleWidth(stage)}px`);
    this.drawCells();
    this.point(null);
  }

  // One that is wider than its pane opens on the cell in focus.
  scrollToFocus() {
    const { node, focus, view } = this;
    const panel = focus && this.panel(focus.tensor);
    if (!panel || node.scrollWidth <= node.clientWidth) return;
    const { x, w } = cellArea(view.near.tensors[focus.tensor], panel, focus.cell);
    node.scrollLeft = ((x + w / 2) / view.stage.w) * node.scrollWidth - node.clientWidth / 2;
  }

  // Until the travelling numbers arrive, their destination shows what it held before this step.
  drawCells() {
    const { near: model, current, item, stage, explorer } = this.view;
    const before = current.phase === "backward" ? { undone: item.time[1] + 1 } : { made: item?.time[0] };
    const clock = this.arrived ? current : { ...current, ...before };
    refill(this.cells, drawScene(stage, { model, clock, sample: explorer.sample }));
  }

  /** @param {number} tensor */
  panel(tensor) {
    const part = this.view.current.phase === "backward" ? "grad" : "value";
    return this.view.stage.panels.find((panel) => panel.tensor === tensor && panel.part === part && panel.cw);
  }

  /** @param {Cell | null} cell */
  holds(cell) {
    return Boolean(cell && this.view.side && this.panel(cell.tensor));
  }

  /** @param {Cell | null} cell */
  fanOf(cell) {
    const { near, current, stage } = this.view;
    if (!cell || !this.holds(cell) || current.phase === "start") return null;
    return new Fan(near, near.items[current.item], current.phase, cell, stage);
  }

  /** @param {Cell | null} cell */
  routesOf(cell) {
    return this.fanOf(cell)?.routes ?? [];
  }

  // Put a cell in focus: the one under the pointer, or else this step's own.
  /** @param {Cell | null} cell */
  point(cell) {
    this.pointed = this.holds(cell);
    this.focusOn(this.pointed ? cell : this.chosen());
  }

  /** @param {Cell | null} cell */
  visit(cell) {
    if (this.holds(cell)) this.focusOn(cell);
  }

  // A marked cell, or else the one that Python chose. Views agree on it, where they all have that cell.
  chosen() {
    const views = this.view.player.views.filter((view) => view.side);
    const here = (view, cells) => cells.map((cell) => twinCell(view, cell, this.view)).filter((c) => this.holds(c));
    const marks = ({ near, item, current }) => near.markedCells(item, current.phase);
    const choice = ({ side }) => (side.focus ? [{ tensor: side.focus[0], cell: side.focus[1] }] : []);
    const marked = views.flatMap((view) => here(view, marks(view)));
    const worthShowing = (cell) => views.length > 1 || this.routesOf(cell).length > 0;
    return marked.find(worthShowing) ?? views.flatMap((view) => here(view, choice(view)))[0] ?? null;
  }

  /** @param {Cell | null} focus */
  focusOn(focus) {
    const { side, stage, notes } = this.view;
    const [many, fan] = [Boolean(side?.many), this.fanOf(focus)];
    const isLaidOut = many ? `${side?.focus}` === `${focus?.tensor},${focus?.cell}` : !this.pointed;
    this.focus = focus;
    this.drawRoutes(fan && !isLaidOut ? fan.overlay() : stage.routes);
    this.shade();
    notes.drawFocus(focus, fan?.routes ?? [], many);
  }

  // The cells that playing visits in turn when routes are many, so that a window is seen to slide.
  tour() {
    if (!this.view.side?.many || !this.focus) return [];
    const { tensor } = this.focus;
    const cells = [...Array(cellCount(this.view.near.tensors[tensor])).keys()].map((cell) => ({ tensor, cell }));
    return cells.filter((cell) => this.routesOf(cell).length).slice(0, 6);
  }

  // Fade the cells that the one in focus has nothing to do with.
  shade() {
    const { routes = [], partners = [] } = this.fanOf(this.focus) ?? {};
    const output = this.view.item?.outputs[0];
    const isNarrowed = this.pointed || (Boolean(this.view.side?.many) && routes.length > 0);
    const ends = [...routes, ...partners].flatMap((r) => [`${output}:${r.source}`, `${r.tensor}:${r.target}`]);
    const keep = new Set([...ends, `${this.focus?.tensor}:${this.focus?.cell}`]);
    for (const { node, tensor, cell } of cellsIn(this.cells))
      node.classList.toggle("faint", isNarrowed && !keep.has(`${tensor}:${cell}`));
  }

  /** @param {Trace.Overlay} routes */
  drawRoutes(routes) {
    const { near, stage } = this.view;
    this.tokens = [...routes.tokens, ...stage.tags.tokens]
      .filter(({ value_of }) => value_of === null || near.tensors[value_of].value)
      .map((token) => ({ token, node: drawToken(token) }));
    const tokens = this.tokens.map(({ node }) => node);
    refill(this.under, drawShapes(routes.under));
    refill(this.overlay, drawShapes([...routes.over, ...stage.tags.over]), this.drawMarks(), tokens);
    this.animate(this.progress);
  }

  drawMarks() {
    const { near, item, current, side } = this.view;
    return (side && !near.ties ? near.markedCells(item, current.phase) : []).map(({ tensor, cell }) => {
      const panel = this.panel(tensor);
      const area = panel && cellArea(near.tensors[tensor], panel, cell);
      return area && [drawShapes([outline(area, "marked")]), drawBadge(area.x + area.w - 1, area.y + 1)];
    });
  }

  // Numbers travel for the first 80% of a step, land, and then reappear on their routes as labels.
  /** @param {number} progress */
  animate(progress, touring = false) {
    this.progress = progress;
    const travel = Math.min(1, progress / 0.8);
    const eased = travel * travel * (3 - 2 * travel);
    const along = this.view.current.phase === "backward" ? eased : 1 - eased;
    for (const { token, node } of this.tokens) {
      const [x, y] = pointOn(token.curve, travel < 1 ? along : (token.rest ?? along));
      const landed = token.rest === null ? 0 : Math.min(1, (progress - 0.8) / 0.199).toFixed(2);
      node.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
      node.setAttribute("opacity", `${travel < 1 ? 1 : landed}`);
    }
    if (this.view.side && !touring && this.arrived !== (travel === 1)) {
      this.arrived = travel === 1;
      this.drawCells();
      this.shade();
    }
  }
}
