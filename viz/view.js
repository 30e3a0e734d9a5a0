// One trace as it is drawn: its open level, its step and its chosen cell. The panes draw from this state.

import { cellAt, cellsIn } from "./cells.js";
import { CloseUp, legibleWidth } from "./closeup.js";
import { html, refill } from "./dom.js";
import { Explorer } from "./explorer.js";
import { GraphPane } from "./graph.js";
import { Model } from "./model.js";
import { Notes } from "./notes.js";
import { drawChain, Paths } from "./paths.js";
import { Plates } from "./plates.js";
import { twinCell } from "./together.js";

const NO_OVERLAY = { under: [], over: [], tokens: [] };
/** @type {Trace.Stage} */
const NO_STAGE = { w: 1, h: 1, shapes: [], panels: [], crossing: false, routes: NO_OVERLAY, tags: NO_OVERLAY };

export class View {
  level = 0;
  step = 0;
  tallest = 0;
  room = Infinity; // for a close-up above its words
  /** @type {Cell | null} */ selected = null;
  /** @type {Paths | null} */ lit = null;
  /** @type {{model: Model, level: number, step: number, item: number}[]} */ outer = []; // around a definition
  /** @type {Model} */ model;
  /** @type {Model} */ near; // what the close-up reads: the model, as seen through any lens
  /** @type {Explorer} */ explorer;

  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.graph = new GraphPane(this);
    this.plates = new Plates(this);
    this.notes = new Notes(this);
    this.closeUp = new CloseUp(this);
    this.chain = html("div", { class: "chain" });
    this.lower = html("div", { class: "lower" }, this.closeUp.node, this.notes.node, this.chain);
    this.title = html("h2");
    this.whatIf = html("p", { class: "what-if" });
    this.footer = html("ul", { class: "left-out" });
    const activate = () => {
      player.active = this;
    };
    this.node = html(
      "section",
      {
        class: "view",
        onpointerdown: activate,
        onfocusin: activate,
        onpointerover: (event) => this.hover(cellAt(event)),
        onpointerleave: () => this.hover(null),
      },
      this.title,
      this.graph.node,
      this.plates.node,
      this.lower,
      this.whatIf,
      this.footer,
    );
  }

  // A new trace of the same program keeps the place, so that a lab can update it under the reader's eyes.
  /** @type {(trace: Trace.Trace, link: Link | null) => void} */
  load(trace, link) {
    const outline = (of) =>
      JSON.stringify([of.items.map((item) => item.label), of.levels.length, of.stopped_at, of.marks]);
    const same = this.model && !this.outer.length && outline(this.model.trace) === outline(trace);
    this.model = new Model(trace);
    this.outer = [];
    this.explorer = new Explorer(this, link);
    refill(this.title, trace.title);
    refill(
      this.footer,
      trace.notes.map((note) => html("li", note.startsWith("⚠") ? { class: "warning" } : {}, note)),
    );
    const { selected } = this;
    if (!same || !selected || selected.cell >= (this.model.tensors[selected.tensor]?.grid?.count ?? 0))
      this.selected = null;
    this.enter(same ? this.level : trace.opening.level, same ? this.step : trace.opening.step);
  }

  get steps() {
    return this.model.trace.levels[this.level].steps;
  }

  get current() {
    return this.steps[this.step];
  }

  get item() {
    return this.model.items[this.current.item];
  }

  get others() {
    return this.player.views.filter((view) => view !== this);
  }

  enter(level, step) {
    this.level = level;
    this.near = this.model;
    this.step = Math.min(step, this.steps.length - 1);
    this.openGraph();
  }

  openGraph() {
    this.tallest = 0;
    this.room = (this.node.clientWidth || Infinity) - 32;
    this.graph.open();
  }

  // The other views open a level too, if they have its like.
  bringOthers() {
    const name = ({ model, outer }) => `${outer.length} ${model.trace.levels[this.level]?.title}`;
    for (const other of this.others) if (name(other) === name(this)) other.enter(this.level, other.step);
  }

  // Going in, land on the group's last step in the same direction; coming out, on the group itself.
  openLevel(level) {
    const { model, current } = this;
    const { steps } = model.trace.levels[level];
    const phase = current.phase === "start" ? "forward" : current.phase;
    const time = this.item.time[0];
    const holds = ({ item }) => model.items[item].time[0] <= time && time <= model.items[item].time[1];
    const inward = model.trace.levels[level].parent === this.level;
    const step = steps.findLastIndex((at) => at.phase === phase && (inward || holds(at)));
    this.enter(level, step < 0 ? Infinity : step);
    this.bringOthers();
    this.player.follow(this);
    this.player.focus();
  }

  // A fused op opens into a trace of its own: the same function in plain ops.
  openDefinition() {
    const { item: own, explorer } = this;
    if (own?.defined && !own.definition && explorer.link) {
      return explorer.ask({ kind: "definition", item: own.id }, ({ definition }) => {
        Object.assign(own, { definition, defined: Boolean(definition) });
        if (this.item === own) this.openDefinition();
      });
    }
    if (!own?.definition) return;
    for (const view of this.player.views) {
      const { model, level, step, item } = view;
      if (!item?.definition || model.ties) continue;
      view.outer.push({ model, level, step, item: item.id });
      view.model = new Model(item.definition);
      view.explorer.stayAmongHeld();
      view.enter(0, Infinity);
    }
    this.player.follow(this);
    this.player.focus();
  }

  goBack() {
    const { parent } = this.graph.level;
    if (parent !== null) return this.openLevel(parent);
    if (!this.outer.length) return;
    for (const view of this.player.views) {
      const outer = view.outer.pop();
      if (!outer) continue;
      view.model = outer.model;
      view.explorer.stayAmongHeld();
      view.enter(outer.level, outer.step);
    }
    this.player.follow(this);
    this.player.focus();
  }

  // A click on a pill opens a group, or goes to an op: its backward step first, then its forward step.
  choose(id) {
    const item = this.model.items[id];
    if (item.level != null) return this.openLevel(item.level);
    const own = [...this.steps.keys()].filter((k) => k > 0 && this.steps[k].item === id);
    this.player.seek(this.player.placeOf(this, own.findLast((k) => k !== this.step) ?? this.step));
  }

  // Go to an item's last step, which is its backward one if the pass got that far.
  goTo(level, item) {
    this.enter(
      level,
      this.model.trace.levels[level].steps.findLastIndex((at) => at.item === item),
    );
    this.bringOthers();
    this.player.follow(this);
    this.player.focus();
  }

  // A click on a large tensor goes to the step that completes its gradient, where its causes are told.
  goToTensor(id) {
    const items = this.graph.level.items.map((k) => this.model.items[k]);
    const item = items.find(({ inputs }) => inputs.includes(id)) ?? items.find(({ outputs }) => outputs.includes(id));
    if (item) this.goTo(this.level, item.id);
  }

  /** @type {(cell: Cell | null, reveal?: boolean) => void} */
  select(cell, reveal) {
    if (!cell && !this.player.views.some((view) => view.selected)) return;
    this.player.stop();
    for (const view of this.player.views) view.near = view.model;
    for (const view of this.player.views) {
      view.selected = twinCell(this, cell, view);
      view.lit = view.selected && new Paths(view.model, view.level, view.selected);
      view.draw(cell && view === this ? reveal : true);
    }
    this.player.drawControls();
    this.player.focus();
  }

  // Pointing in one close-up points in all. With no cell, or one that has no routes, each has its own choice.
  /** @param {Cell | null} cell */
  point(cell) {
    const cells = this.player.views.map((view) => ({ closeUp: view.closeUp, twin: twinCell(this, cell, view) }));
    const linked = cells.some(({ closeUp, twin }) => closeUp.routesOf(twin).length);
    for (const { closeUp, twin } of cells) closeUp.point(linked ? twin : null);
  }

  hover(cell) {
    for (const other of this.others) {
      const twin = twinCell(this, cell, other);
      for (const { node, tensor, cell } of cellsIn(other.node))
        node.classList.toggle("twin", tensor === twin?.tensor && cell === twin.cell);
    }
  }

  useTies(rule) {
    if (this.model.ties === rule) return;
    this.model.useTies(rule);
    this.player.seek(this.player.step);
  }

  // Under another tie rule than the program's, every step says so.
  drawWhatIf() {
    const { whatIf, recordedTies } = this.model;
    const used = recordedTies.map((rule) => `“${rule}”`).join(" and ");
    const own = { type: "button", class: "open", onclick: () => this.useTies(null) };
    this.node.classList.toggle("supposing", Boolean(whatIf));
    this.graph.flag.textContent = whatIf ? `What if ties went by “${whatIf}”` : "";
    refill(
      this.whatIf,
      whatIf && [
        html("span", {}, `What if every tie went by “${whatIf}”: not your program's gradients. It used ${used}.`),
        html("button", own, "Back to your program"),
      ],
    );
  }

  draw(glide) {
    this.node.classList.toggle("tracing", Boolean(this.lit));
    this.drawWhatIf();
    const lens = !this.lit && this.explorer.lens;
    this.near = lens ? this.model.through(lens, this.item) : this.model;
    this.graph.draw(glide);
    this.plates.draw();
    this.explorer.fetchMissing([...this.graph.level.boxes.flatMap((box) => box.tensor ?? []), ...this.shown.plates]);
    if (this.lit) drawChain(this.chain, this);
    else {
      this.notes.draw();
      this.closeUp.draw();
    }
    this.settle();
  }

  // The step is the same, but a lens, a sample or a tile has changed.
  redraw() {
    this.player.halt();
    this.draw(undefined);
    if (!this.lit) this.player.run([], true);
  }

  get heading() {
    const own = (this.lit ? this.chain : this.notes.node).querySelector("h3")?.textContent;
    const step = [this.graph.flag.textContent, own].filter(Boolean).join(": ");
    return this.others.length ? `${this.title.textContent}: ${step}` : step;
  }

  // A close-up too wide to read beside its words goes above them. The pane never shrinks between steps,
  // so the page below stays put, and the close-up keeps its place while pointing changes the words.
  settle() {
    const { lower, closeUp } = this;
    const widest = Math.max(...this.player.views.map((view) => legibleWidth(view.stage)), 320);
    lower.classList.toggle("stacked", 0.57 * (this.node.clientWidth - 50) < widest);
    lower.classList.toggle("wordy", !this.shown.stage);
    lower.style.minHeight = `${this.lit || !this.shown.stage ? 0 : this.tallest}px`;
    closeUp.node.style.height = "";
    this.tallest = Math.max(this.tallest, Math.min(lower.offsetHeight, 380));
    closeUp.node.style.height = closeUp.node.offsetHeight ? `${closeUp.node.offsetHeight}px` : "";
    closeUp.scrollToFocus();
  }

  // The words and the close-up of an item's step. Step 0 has its level's instead.
  get side() {
    const { phase, item } = this.current;
    return phase === "start" ? null : this.near.items[item][phase];
  }

  /** @returns {Trace.Shown} */
  get shown() {
    return this.side ?? this.model.trace.levels[this.level];
  }

  get stage() {
    const stage = this.shown.stage ?? NO_STAGE;
    return stage.narrow && this.room < legibleWidth(stage) ? stage.narrow : stage;
  }

  // The paths to a cell are drawn on the finished pass.
  get moment() {
    const clock = this.lit ? { made: Infinity, undone: -1 } : this.current;
    return { model: this.near, clock, sample: this.explorer.sample };
  }
}
