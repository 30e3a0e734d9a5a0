// The graph of one level: a card per tensor and a pill per op or closed group, where Graphviz put them.

import { Camera, READABLE } from "./camera.js";
import { cellAt, cellBox, drawCard, outline } from "./cells.js";
import { html, iconButton, refill, svg } from "./dom.js";
import { Finder } from "./finder.js";

export class GraphPane {
  constructor(view) {
    this.view = view;
    this.world = svg("g", { class: "world" });
    const picture = svg("svg", { role: "group", "aria-label": "Computation graph" }, this.world);
    this.frame = html("div", { class: "graph", onclick: (event) => this.click(event) }, picture);
    this.camera = new Camera(this.frame, this.world);
    this.crumbs = html("nav", { class: "crumbs", "aria-label": "Open groups" });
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
      iconButton("minus", "Zoom out", () => this.camera.zoom(0.8)),
      iconButton("plus", "Zoom in", () => this.camera.zoom(1.25)),
      iconButton("fit", "Fit the graph", () => this.camera.fit()),
    );
    this.node = html("div", { class: "graph-pane" }, bar, this.frame);
  }

  get level() {
    const level = this.view.model.trace.levels[this.view.level];
    const cramped = this.frame.clientWidth > 0 && this.frame.clientWidth < READABLE * level.w;
    return cramped ? { ...level, ...level.narrow } : level;
  }

  open() {
    const { model } = this.view;
    const chain = [];
    for (let id = this.view.level; id !== null; id = model.trace.levels[id].parent) chain.unshift(id);
    const crumb = (id) =>
      id === this.view.level
        ? html("b", {}, model.trace.levels[id].title)
        : [
            html("button", { type: "button", onclick: () => this.view.openLevel(id) }, model.trace.levels[id].title),
            html("span", {}, "›"),
          ];
    const closed = this.level.items.some((id) => model.items[id].level != null);
    const hint = closed ? "Click a group to open it." : "Click a cell to see why it got its gradient.";
    const back = this.view.outer.length > 0 && [
      html("button", { type: "button", onclick: () => this.view.goBack() }, "back"),
      html("span", {}, "›"),
    ];
    refill(this.crumbs, back, (back || chain.length > 1) && chain.map(crumb), html("span", { class: "hint" }, hint));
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
    const { model, current, lit } = this.view;
    const clock = lit ? { made: Infinity, undone: -1 } : model.clock(current);
    const active = current.phase === "start" || lit ? null : current.item;
    const { boxes, edges } = this.level;
    const pillOf = ([from, to]) => [boxes[from], boxes[to]].filter((box) => "item" in box).map((box) => box.item);
    const touched = new Set(edges.filter((edge) => pillOf(edge.ends).includes(active)).flatMap((edge) => edge.ends));
    const isLit = (box) => ("item" in box ? lit.touches(model.items[box.item]) : lit.cells.has(box.tensor));
    const stateOf = (ends, on) =>
      lit ? (ends.every((k) => isLit(boxes[k])) ? "backward" : "dim") : on ? current.phase : "";
    refill(
      this.world,
      edges.map(({ ends, d }) => svg("path", { d, class: `edge ${stateOf(ends, pillOf(ends).includes(active))}` })),
      boxes.map((box, k) =>
        "item" in box
          ? this.pill(box, stateOf([k], box.item === active))
          : this.card(box, stateOf([k], touched.has(k)), clock),
      ),
    );
    const { selected } = this.view;
    const focus = boxes.find((box) => (lit ? box.tensor === selected.tensor : box.item === current.item));
    if (!focus || (lit && glide === undefined)) return;
    const near = [focus, ...[...touched].map((k) => boxes[k])];
    const [x, y] = [Math.min(...near.map((box) => box.x)), Math.min(...near.map((box) => box.y))];
    const [w, h] = [Math.max(...near.map((b) => b.x + b.w)) - x, Math.max(...near.map((b) => b.y + b.h)) - y];
    this.camera.reveal(focus, glide, { x, y, w, h });
  }

  card(box, state, clock) {
    const { model, lit, selected, explorer } = this.view;
    const tensor = model.tensors[box.tensor];
    const last = tensor.card.panels.at(-1);
    const ring = (cell, kind) => last?.cw > 0 && outline(cellBox(tensor, last, cell), kind);
    const marked = model.trace.marks.filter((mark) => mark.tensor === tensor.id && mark.cell !== null && !model.ties);
    const card = svg(
      "g",
      { class: `card ${state}`, transform: `translate(${box.x} ${box.y})`, "data-name": tensor.name, "data-card": tensor.id },
      drawCard(model, tensor, clock, explorer.sample),
      marked.map((mark) => ring(mark.cell, "marked")),
      selected?.tensor === tensor.id && ring(selected.cell, "selected"),
    );
    for (const node of lit?.cells.has(tensor.id) ? card.querySelectorAll(".cell") : [])
      node.classList.toggle("dim", !lit.cells.get(tensor.id).has(Number(node.dataset.cell)));
    return card;
  }

  pill(box, state) {
    const { model } = this.view;
    const item = model.items[box.item];
    const { w, h } = box;
    const group = item.kind !== "op";
    const marked = !model.ties && model.marks(item).length > 0;
    const action = item.level != null ? "Open" : "Go to";
    return svg(
      "g",
      {
        class: `pill ${item.kind} ${state}`,
        transform: `translate(${box.x} ${box.y})`,
        "data-item": item.id,
        role: "button",
        "aria-label": `${action} ${item.label}`,
      },
      group && svg("rect", { class: "behind", x: 3, y: -3, width: w, height: h, rx: 7 }),
      svg("rect", { width: w, height: h, rx: group ? 7 : h / 2 }),
      svg("text", { x: w / 2, y: group ? 16 : h / 2, dy: group ? 0 : "0.33em" }, item.label),
      group && svg("text", { class: "detail", x: w / 2, y: 30 }, item.detail),
      marked &&
        svg(
          "g",
          { class: "badge", transform: `translate(${w - 3} -1)` },
          svg("circle", { r: 7.5 }),
          svg("text", { dy: "0.35em" }, "!"),
        ),
    );
  }
}
