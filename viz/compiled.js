// A compiled program, pass by pass, beside its source. Python (viz/compiled) has worked everything out.

import { Lifetimes } from "./buffers.js";
import { html, icon, iconButton, isOurKey, mount, refill } from "./dom.js";
import { Listing, reveal, sourceLines } from "./listing.js";
import { bytes } from "./numbers.js";

const DWELL = 4000; // milliseconds on each pass
const SWEEP = 9000; // at most, for the cursor to cross the chart

class PassPlayer {
  step = 0;
  timer = 0;
  playing = false;
  /** @type {Listing | Lifetimes} */
  picture;

  constructor(host, css, film) {
    this.film = film;
    this.play = iconButton("play", "Play", () => this.toggle());
    this.stops = film.steps.map((step, k) => this.stop(step, k));
    this.count = html("span", { class: "count" });
    this.words = html("div", { class: "words", "aria-live": "polite" });
    this.pane = html("section", { class: "pane" });
    this.code = html("div", { class: "scroll code" }, sourceLines(film));
    this.notes = html("p", { class: "left-out" });
    const source = html(
      "section",
      { class: "pane" },
      html(
        "header",
        {},
        html("b", {}, film.source_title),
        html("span", { class: "keys" }, "click an equation to find it"),
      ),
      this.code,
    );
    this.root = html(
      "div",
      {
        class: "player compiled",
        tabindex: 0,
        role: "group",
        "aria-label": "Compiler player",
        onkeydown: (event) => this.onKey(event),
      },
      html("h2", {}, film.title),
      this.controls(),
      this.words,
      html("div", { class: "panes" }, this.pane, source),
      this.notes,
    );
    mount(host, css, this.root);
    this.show(0);
    // A pane can scroll only once it is laid out.
    const laidOut = new ResizeObserver(() => {
      if (!this.code.clientHeight) return;
      laidOut.disconnect();
      this.picture.open();
    });
    laidOut.observe(this.code);
  }

  controls() {
    return html(
      "div",
      { class: "controls" },
      html(
        "div",
        { class: "buttons", role: "group", "aria-label": "Playback" },
        iconButton("first", "First step", () => this.seek(0)),
        iconButton("previous", "Previous step", () => this.seek(this.step - 1)),
        this.play,
        iconButton("next", "Next step", () => this.seek((this.step + 1) % this.stops.length)),
        iconButton("last", "Last step", () => this.seek(Infinity)),
      ),
      html("div", { class: "stops", role: "group", "aria-label": "Passes" }, this.stops),
      html("div", { class: "status" }, this.count),
    );
  }

  // Each stop of the timeline says how much is left after it.
  stop(step, k) {
    const amount = step.buffers ? bytes(step.peak) : step.equations.toLocaleString("en");
    const title = `${step.name}: ${amount} ${step.buffers ? "at the peak" : "equations"}`;
    const button = { type: "button", title, "aria-label": step.name, onclick: () => this.seek(k) };
    return html("button", button, html("b", {}, amount), html("span", {}, step.name));
  }

  show(k) {
    this.step = Math.max(0, Math.min(k, this.stops.length - 1));
    const step = this.film.steps[this.step];
    for (const [j, stop] of this.stops.entries()) {
      stop.classList.toggle("done", j <= this.step);
      stop.ariaCurrent = j === this.step ? "step" : null;
    }
    this.count.textContent = `step ${this.step} of ${this.stops.length - 1}`;
    refill(
      this.words,
      html("h3", {}, step.name),
      html("p", {}, step.idea, " ", html("b", {}, step.outcome)),
      step.terms.map(([name, about]) => html("p", { class: "quiet" }, html("b", { class: "term" }, name), " ", about)),
    );
    refill(this.notes, [...step.notes, ...this.film.notes].join(" "));
    this.point([]);
    this.picture = new (step.buffers ? Lifetimes : Listing)(step, this);
    refill(this.pane, this.picture.nodes);
    this.picture.open();
  }

  // Scroll to the start of the function, past the legend and a long signature, and on to this line if need be.
  openSource(line) {
    const code = this.film.source.filter(([, text]) => !text.startsWith("#"));
    const length = code.findIndex(([, text]) => text.endsWith("):")) + 1;
    const start = this.code.querySelector(`[data-line="${code[length > 2 ? length : 0][0]}"]`);
    if (start instanceof HTMLElement) this.code.scrollTop = start.offsetTop;
    reveal(this.code, this.code.querySelector(`[data-line="${line}"]`));
  }

  // Mark these lines of the source, and scroll to the first.
  point(lines) {
    for (const line of this.code.querySelectorAll(".on")) line.classList.remove("on");
    const found = lines.flatMap((line) => this.code.querySelector(`[data-line="${line}"]`) ?? []);
    for (const line of found) line.classList.add("on");
    reveal(this.code, found[0]);
  }

  seek(k) {
    this.setPlaying(false);
    this.show(k);
  }

  toggle() {
    this.setPlaying(!this.playing);
    if (this.playing) this.advance((this.step + 1) % this.stops.length);
  }

  // Playing dwells on each pass, and ends by running the cursor through the program.
  advance(k) {
    this.show(k);
    const { picture } = this;
    if (!(picture instanceof Lifetimes)) this.timer = setTimeout(() => this.advance(k + 1), DWELL);
    else this.sweep(picture, 0);
  }

  sweep(chart, k) {
    const { length } = chart.step.rows;
    if (k >= length || !this.root.isConnected) return this.setPlaying(false);
    chart.choose(k);
    this.timer = setTimeout(() => this.sweep(chart, k + 1), Math.min(400, SWEEP / length));
  }

  setPlaying(playing) {
    clearTimeout(this.timer);
    if (playing === this.playing) return;
    this.playing = playing;
    refill(this.play, icon(playing ? "pause" : "play"));
    this.play.title = this.play.ariaLabel = playing ? "Pause" : "Play";
  }

  onKey(event) {
    const move = (by) => () => {
      this.setPlaying(false);
      this.picture.move(by);
    };
    const action = {
      ArrowLeft: () => this.seek(this.step - 1),
      ArrowRight: () => this.seek(this.step + 1),
      ArrowUp: move(-1),
      ArrowDown: move(1),
      Home: () => this.seek(0),
      End: () => this.seek(Infinity),
      " ": () => this.toggle(),
    }[event.key];
    const presses = event.key === " " && event.target.matches("button");
    if (!isOurKey(event) || !action || presses) return;
    event.preventDefault();
    action();
  }
}

export function defineCompiled(tag, css) {
  if (customElements.get(tag)) return;
  customElements.define(
    tag,
    class extends HTMLElement {
      connectedCallback() {
        const script = this.querySelector('script[type="application/json"]');
        if (script && !this.shadowRoot) new PassPlayer(this, css, JSON.parse(script.textContent));
      }
    },
  );
}
