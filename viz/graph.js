// The graph of one level: a card per tensor and a pill per op or closed group, where Graphviz put them.

import { Camera, READABLE } from "./camera.js";
import { cellArea, cellAt, cellsIn, enclosing, outline } from "./cells.js";
import { html, iconButton, refill, svg } from "./dom.js";
import { Finder } from "./finder.js";
import { drawBadge, drawScene, drawShapes } from "./scene.js";

export class GraphPane {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.world = svg("g", { class: "world" });
    const picture = svg("svg", { role: "group", "aria-label": "Computation graph" }, this.world);
    this.frame = html("div", { class: "graph", onclick: (event) => this.click(event) }, picture);
    this.camera = new Camera(this.frame, this.world);
    this.crumbs = html("nav", { class: "crumbs", "aria-label": "Open groups" });
    this.flag = html("b", { class: "flag" });
    this.finder = new Finder(view);
    const swatch = (kind, text) => html("span", { class: "key" }, html("i", { class: kind }), text);
    const bar = html(
      "div",
      { class: "graph-bar" },
      this.crumbs,
      this.finder.node,
      html(
        "span",
        { class: "legend" },
        swatch("value", "value"),
        swatch("grad", "gradient"),
        swatch("negative", "negative"),
      ),
      html(
        "span",
        { class: "zoom" },
        iconButton("minus", "Zoom out", () => this.camera.zoom(0.8)),
        iconButton("plus", "Zoom in", () => this.camera.zoom(1.25)),
        iconButton("fit", "Fit the graph", () => this.camera.fit()),
      ),
    );
    this.node = html("div", { class: "graph-pane" }, bar, this.frame);
  }

  get level() {
    const level = this.view.model.trace.levels[this.view.level];
    const fits = (graph) => graph && (!this.frame.clientWidth || this.frame.clientWidth >= READABLE * graph.w);
    return { ...level, ...([level, level.narrow].find(fits) ?? level.tight ?? level.narrow) };
  }

  open() {
    const { model } = this.view;
    const chain = [];
    for (let /** @type {number | null} */ id = this.view.level; id !== null; id = model.trace.levels[id].parent)
      chain.unshift(id);
    const link = (title, onclick) =>
      html("span", { class: "crumb" }, html("button", { type: "button", title, onclick }, title), " › ");
    const crumb = (id) => {
      const { title } = model.trace.levels[id];
      return id === this.view.level ? html("b", { title }, title) : link(title, () => this.view.openLevel(id));
    };
    const closed = this.level.items.some((id) => model.items[id].level != null);
    const hint = closed ? "Click a group to open it." : "Click a cell to see why it got its gradient.";
    const back = this.view.outer.length > 0 && link("back", () => this.view.goBack());
    const trail = (back || chain.length > 1) && [back, chain.map(crumb)];
    refill(this.crumbs, trail, this.flag, html("span", { class: "hint" }, hint));
    this.finder.open();
    this.camera.open(this.level);
  }

  click(event) {
    if (this.camera.dragged) return;
    const pill = event.target.closest(".pill");
    const tiled = event.target.closest(".card:has(.tile-frame)");
    if (pill) this.view.choose(Number(pill.dataset.item));
    else if (tiled) this.view.goToTensor(Number(tiled.dataset.card));
    else this.view.select(cellAt(event));
  }

  draw(glide) {
    const { model, current, lit, selected } = this.view;
    const { boxes, edges } = this.level;
    const isActive = (part) => !lit && current.phase !== "start" && part.lit.includes(current.item);
    const isOnPath = (box) => ("item" in box ? lit?.touches(model.items[box.item]) : lit?.cells.has(box.tensor));
    const stateOf = (part) => {
      const ends = part.ends?.map((k) => boxes[k]) ?? [part];
      return lit ? (ends.every(isOnPath) ? "backward" : "dim") : isActive(part) ? current.phase : "";
    };
    const line = (edge) => svg("path", { d: edge.d, class: `edge ${stateOf(edge)}` });
    const drawBox = (box) => ("item" in box ? this.pill(box, stateOf(box)) : this.card(box, stateOf(box)));
    refill(this.world, edges.map(line), boxes.map(drawBox));
    const focus = boxes.find((box) => (lit ? box.tensor === selected?.tensor : box.item === current.item));
    if (!focus || (lit && glide === undefined)) return;
    const around = edges.filter(isActive).flatMap(({ ends }) => ends.map((k) => boxes[k]));
    this.camera.reveal(focus, glide, enclosing([focus, ...around]));
  }

  /** @type {(box: Required<Trace.Box>, state: string) => Element} */
  card({ x, y, tensor: id }, state) {
    const { model, lit, selected, moment } = this.view;
    const tensor = model.tensors[id];
    const last = tensor.card.panels.at(-1);
    const ring = (cell, kind) => (last?.cw ? drawShapes([outline(cellArea(tensor, last, cell), kind)]) : null);
    const marked = model.trace.marks.filter((mark) => mark.tensor === id && mark.cell !== null && !model.ties);
    const card = svg(
      "g",
      { class: `card ${state}`, transform: `translate(${x} ${y})`, "data-name": tensor.name, "data-card": id },
      drawScene(tensor.card, { ...moment, model }),
      marked.map((mark) => ring(mark.cell, "marked")),
      selected?.tensor === id && ring(selected.cell, "selected"),
    );
    const onPath = lit?.cells.get(id);
    if (onPath) for (const { node, cell } of cellsIn(card)) node.classList.toggle("dim", !onPath.has(cell));
    return card;
  }

  /** @type {(box: Required<Trace.Box>, state: string) => Element} */
  pill({ x, y, w, item: id }, state) {
    const { model } = this.view;
    const item = model.items[id];
    const action = { role: "button", "aria-label": `${item.level != null ? "Open" : "Go to"} ${item.label}` };
    return svg(
      "g",
      { class: `pill ${item.kind} ${state}`, transform: `translate(${x} ${y})`, "data-item": id, ...action },
      drawShapes(item.pill.shapes),
      !model.ties && model.marks(item).length > 0 && drawBadge(w - 3, -1),
    );
  }
}
