// The player: one bar of controls and one clock, which move one view or several in step.

import { Controls } from "./controls.js";
import { html, mount, prefersStillness, refill } from "./dom.js";
import { onKey } from "./keys.js";
import { TRACE_VERSION } from "./model.js";
import { sharedSteps, twinCell } from "./together.js";
import { View } from "./view.js";

const TRAVEL_MS = 900;
const REST_MS = 700;
const SPEEDS = [1, 2, 0.5];

export class Player {
  /** @type {View[]} */ views = [];
  /** @type {View} */ active; // the one that was last touched
  /** @type {(Link | null)[]} */ links = [];
  /** @type {ReturnType<typeof sharedSteps>} */ steps = [];
  step = 0;
  speed = 1;
  playing = false;
  visible = true;
  frame = 0;
  timer = 0;

  // `onChange` hears of every move, so that a widget can tell Python.
  constructor(host, css, onChange) {
    this.onChange = onChange;
    this.controls = new Controls(this);
    this.spoken = html("div", { class: "spoken", "aria-live": "polite" });
    this.root = html("div", {
      class: "player",
      tabindex: 0,
      role: "group",
      "aria-label": "Gradient player",
      onkeydown: (event) => this.views.length && onKey(this, event),
    });
    mount(host, css, this.root);
    this.observers = [
      new IntersectionObserver((entries) => this.setVisible(entries.at(-1)?.isIntersecting)),
      new ResizeObserver(() => this.resized()),
    ];
    for (const observer of this.observers) observer.observe(this.root);
  }

  /** @param {Trace.Trace[]} traces */
  load(...traces) {
    if (!traces.every((trace) => trace?.version === TRACE_VERSION)) {
      const advice = `This player reads traces of version ${TRACE_VERSION}. Open this one with viz.load, or upgrade tinygrad-lab.`;
      this.stop();
      this.views = [];
      return refill(this.root, html("p", { class: "mark" }, advice));
    }
    if (this.views.length !== traces.length) this.build(traces.length);
    this.root.classList.toggle("no-graph", traces[0].graph === false);
    this.width = this.root.clientWidth;
    for (const [k, trace] of traces.entries()) this.views[k].load(trace, this.links[k]);
    // A mark is where something went wrong, so its view says where all of them open.
    const marked = this.views.find((view) => view.model.trace.marks.length);
    const lead = marked ?? this.views[0];
    this.active = lead;
    const { selected } = lead;
    lead.bringOthers();
    this.follow(lead, !marked);
    if (selected) lead.select(selected);
  }

  build(count) {
    this.views = Array.from({ length: count }, () => new View(this));
    const nodes = this.views.map((view) => view.node);
    const heading = count === 1 && this.views[0].title;
    this.root.classList.toggle("several", count > 1);
    refill(this.root, heading, this.controls.node, html("div", { class: "views" }, nodes), this.spoken);
  }

  // A view has opened another level: the steps are counted again, and the others join it.
  /** @param {View} view */
  follow(view, letOthersFinish = true) {
    this.steps = sharedSteps(this.views);
    this.seek(this.placeOf(view, view.step, letOthersFinish), false);
  }

  // A view that waits for the others is at one step of its own for several shared ones.
  placeOf(view, step, last = false) {
    const own = this.steps.map((shared) => shared.own[this.views.indexOf(view)]);
    return last ? own.lastIndexOf(step) : own.indexOf(step);
  }

  get current() {
    return this.steps[this.step];
  }

  // The ops of a shared step, each with the model that it belongs to.
  opsAt({ own, moving }) {
    return moving.map((view) => {
      const { model, steps } = view;
      return { model, item: model.items[steps[own[this.views.indexOf(view)]].item] };
    });
  }

  isMarked(shared) {
    return this.opsAt(shared).some(({ model, item }) => model.marks(item, shared.phase).length > 0);
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  seek(step, moving = true) {
    this.stop();
    this.show(step, moving);
  }

  show(step, moving) {
    this.step = Math.max(0, Math.min(this.steps.length - 1, step));
    for (const [k, view] of this.views.entries()) {
      [view.step, view.selected, view.lit] = [this.current.own[k], null, null];
      view.explorer.message = "";
    }
    this.draw(moving);
    this.onChange?.(this);
    if (moving) this.run(this.playing ? this.tour() : []);
  }

  draw(glide) {
    if (!this.root.clientWidth) this.width = 0; // drawn while hidden, so draw again when shown
    this.lineUp((view) => view.graph.frame);
    for (const view of this.views) view.draw(glide);
    this.lineUp((view) => view.closeUp.node);
    this.drawControls();
  }

  // In a row of views, like panes are equally tall, so that what follows them is level.
  lineUp(paneOf) {
    const tops = this.views.map((view) => view.node.offsetTop);
    for (const top of new Set(tops)) {
      const panes = this.views.filter((_, k) => tops[k] === top).map(paneOf);
      const tallest = Math.max(...panes.map((pane) => pane.offsetHeight));
      if (panes.length > 1 && tallest) for (const pane of panes) pane.style.height = `${tallest}px`;
    }
  }

  drawControls() {
    this.controls.draw();
    this.spoken.textContent = this.playing ? "" : this.views.map((view) => view.heading).join(". ");
  }

  // Where routes are many, playing visits cells in turn. Every view visits the same ones.
  tour() {
    const tours = this.current.moving.map((view) => view.closeUp.tour().map((cell) => ({ view, cell })));
    return tours.reduce((longest, tour) => (tour.length > longest.length ? tour : longest), []);
  }

  // Animate the step, once for each cell of the tour if there is one, and when playing go on to the next.
  run(tour, keepNumbers = tour.length > 0) {
    if (!this.visible) return;
    if (prefersStillness() || this.current.phase === "start") return this.rest(TRAVEL_MS + REST_MS);
    const { moving } = this.current;
    for (const view of tour.length ? moving : []) view.closeUp.visit(twinCell(tour[0].view, tour[0].cell, view));
    const duration = tour.length ? TRAVEL_MS * 0.7 : TRAVEL_MS;
    let [progress, before] = [0, performance.now()];
    const frame = () => {
      const now = performance.now();
      [progress, before] = [Math.min(1, progress + ((now - before) * this.speed) / duration), now];
      for (const view of moving) view.closeUp.animate(progress, keepNumbers);
      if (progress < 1) this.frame = requestAnimationFrame(frame);
      else if (tour.length > 1) this.run(tour.slice(1));
      else this.rest(REST_MS);
    };
    frame();
  }

  // Playing ends at the last step, or at a marked one: that is where something went wrong.
  rest(delay) {
    if (!this.playing) return;
    const marked = this.current.phase === "backward" && this.isMarked(this.current);
    if (marked || this.step === this.steps.length - 1) this.pause();
    else this.timer = setTimeout(() => this.show(this.step + 1, true), delay / this.speed);
  }

  toggle() {
    if (this.playing) return this.pause();
    this.stop();
    this.playing = true;
    this.show(this.step === this.steps.length - 1 ? 0 : this.step + 1, true);
  }

  changeSpeed() {
    this.speed = SPEEDS[(SPEEDS.indexOf(this.speed) + 1) % SPEEDS.length];
    this.controls.drawSpeed();
  }

  stop() {
    this.playing = false;
    this.halt();
  }

  halt() {
    cancelAnimationFrame(this.frame);
    clearTimeout(this.timer);
  }

  land() {
    for (const view of this.views) view.closeUp.animate(1);
  }

  pause() {
    this.stop();
    this.land();
    this.controls.drawPlay();
  }

  // Out of sight nothing runs; a player that was playing carries on when it comes back.
  setVisible(visible) {
    if (visible === this.visible) return;
    this.visible = visible;
    this.halt();
    this.land();
    if (visible && this.playing) this.run([]);
  }

  // A hidden player has no width, as in a background tab or while the theme changes: it waits until it has.
  resized() {
    requestAnimationFrame(() => {
      if (!this.views.length || !this.root.clientWidth || this.root.clientWidth === this.width) return;
      this.width = this.root.clientWidth;
      for (const view of this.views) view.openGraph();
      this.draw(false);
    });
  }

  destroy() {
    this.stop();
    for (const observer of this.observers) observer.disconnect();
  }
}
