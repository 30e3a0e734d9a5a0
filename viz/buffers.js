// Which buffer holds what over time: a bar for each, under the curve of the bytes that are in use.

import { html, refill, svg } from "./dom.js";
import { equation, legend, reveal } from "./listing.js";
import { bytes } from "./numbers.js";

export class Lifetimes {
  chosen = 0;

  constructor(step, player) {
    this.step = step;
    this.player = player;
    this.now = html("div", { class: "now" });
    this.bars = step.buffers.map((buffer) => this.bar(buffer));
    this.list = html("div", { class: "scroll bars-of" }, html("div", { class: "timed" }, this.bars));
    this.chart = html("div", { class: "chart" }, this.now, this.curves(), this.list);
    const phases = new Set(step.buffers.flatMap((buffer) => buffer.values.map((value) => value.phase)));
    const keys = ["input", "forward", "backward", "update"].filter((phase) => phases.has(phase));
    this.nodes = [
      html("header", {}, html("b", {}, "Buffers over time"), legend(keys.map((key) => [key, key]))),
      this.chart,
    ];
  }

  // It opens at the peak.
  open() {
    const { rows, peak } = this.step;
    if (rows.length) this.choose(rows.findIndex((row) => row.planned === peak));
    this.list.scrollTop = 0;
  }

  // Equation k fills the stretch from k to k + 1.
  share(place) {
    return `${(100 * Math.max(0, Math.min(place, this.step.length))) / this.step.length}%`;
  }

  curves() {
    const { rows, length, peak, peak_without: most } = this.step;
    const stairs = (key) =>
      rows.map((row, k) => `V${100 - (100 * row[key]) / (most || 1)}H${rows[k + 1]?.place ?? length}`).join("");
    const onpointermove = (event) => {
      if (!rows.length || (this.player.playing && !event.buttons)) return;
      const { left, width } = event.currentTarget.getBoundingClientRect();
      const place = ((event.clientX - left) / width) * length;
      this.player.setPlaying(false);
      this.choose(
        Math.max(
          rows.findLastIndex((row) => row.place <= place),
          0,
        ),
      );
    };
    const plot = svg(
      "svg",
      { viewBox: `0 0 ${length || 1} 100`, preserveAspectRatio: "none", onpointermove, onpointerdown: onpointermove },
      ["unplanned", "planned"].map((key) => svg("path", { class: key, d: `M0 100${stairs(key)}V100` })),
    );
    const peaks = legend([
      ["unplanned", `${bytes(most)} with no plan`],
      ["planned", `${bytes(peak)} peak with the plan`],
    ]);
    return html("div", { class: "curves" }, peaks, html("div", { class: "timed" }, html("span", {}, "in use"), plot));
  }

  stretch(from, to) {
    return `left:${this.share(from)};width:${this.share(to - from)}`;
  }

  // Each value's name goes in its own part of the bar, unless there is more room on one side for them all.
  bar({ values, end, type, bytes: size }) {
    const { length } = this.step;
    const edges = [...values.map(({ start }) => Math.max(start, 0)), Math.min(end + 1, length)];
    const [from, to] = [edges[0], edges[values.length]];
    const isInside = to - from >= Math.min(Math.max(from, length - to), 0.22 * length * values.length);
    const part = ({ name, phase }, k) =>
      html("i", { class: phase, style: this.stretch(edges[k], edges[k + 1]) }, isInside && html("code", {}, name));
    const names = values.map((value) => value.name).join(" → ");
    const side =
      from > length - to ? { class: "end", style: this.stretch(0, from) } : { style: this.stretch(to, length) };
    return html(
      "div",
      { class: "buffer", title: `${names}: ${type}`, onclick: () => this.player.point(values.map(({ line }) => line)) },
      html("span", {}, size === null ? "kept" : bytes(size)),
      html("div", {}, values.map(part), !isInside && html("code", side, names)),
    );
  }

  choose(k) {
    this.chosen = k;
    const row = this.step.rows[k];
    this.chart.style.setProperty("--now", String((row.place + 0.5) / this.step.length));
    refill(this.now, equation(row), html("span", {}, `${bytes(row.planned)} in use`));
    for (const [j, { values, end }] of this.step.buffers.entries())
      this.bars[j].classList.toggle("live", values[0].start <= row.place && row.place <= end);
    const made = this.step.buffers.findLastIndex(({ values }) => values[0].start >= 0 && values[0].start <= row.place);
    reveal(this.list, this.bars[made]);
    this.player.point([row.line]);
  }

  move(by) {
    if (this.step.rows[this.chosen + by]) this.choose(this.chosen + by);
  }
}
