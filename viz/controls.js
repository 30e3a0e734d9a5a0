// The bar of buttons, and the timeline with the bytes saved for backward drawn along it.

import { html, icon, iconButton, refill } from "./dom.js";
import { exportStep, exportTrace } from "./export.js";
import { bytes } from "./numbers.js";

export class Controls {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.play = iconButton("play", "Play", () => player.toggle());
    this.slider = html("input", {
      type: "range",
      min: 0,
      step: 1,
      "aria-label": "Step",
      oninput: () => player.seek(Number(this.slider.value), false),
    });
    this.track = html("div", { class: "track", "aria-hidden": "true" });
    this.phases = html("div", { class: "phases", "aria-hidden": "true" });
    this.count = html("span", { class: "count" });
    this.memory = html("span", { class: "memory" });
    this.speed = html("button", { type: "button", class: "tool speed", onclick: () => player.changeSpeed() });
    this.formats = html("div");
    this.menu = html(
      "details",
      { class: "export" },
      html("summary", { onclick: () => this.drawFormats() }, "Export"),
      this.formats,
    );
    this.node = html(
      "div",
      { class: "controls" },
      html(
        "div",
        { class: "buttons", role: "group", "aria-label": "Playback" },
        iconButton("first", "First step", () => player.seek(0)),
        iconButton("previous", "Previous step", () => player.seek(player.step - 1)),
        this.play,
        iconButton("next", "Next step", () => player.seek((player.step + 1) % player.steps.length)),
        iconButton("last", "Last step", () => player.seek(Infinity)),
      ),
      html("div", { class: "timeline" }, this.track, this.slider, this.phases),
      html("div", { class: "status" }, this.count, this.memory),
      this.speed,
      this.menu,
    );
  }

  draw() {
    const { player } = this;
    const { views, steps, step, current } = player;
    const last = steps.length - 1;
    const { peak_bytes: peak } = views[0].model.trace;
    const bar = (at) => Math.ceil((14 * player.opsAt(at)[0].item[at.phase].peak) / Math.max(peak, 1));
    const segment = (at, k) =>
      html(
        "span",
        { class: `${at.phase} ${k < step ? "done" : ""} ${player.isMarked(at) ? "marked" : ""}` },
        views.length === 1 && html("i", { style: `height:${bar(at)}px` }),
      );
    refill(this.track, steps.slice(1).map(segment));
    const share = (phase) => steps.filter((at) => at.phase === phase).length;
    refill(
      this.phases,
      ["forward", "backward"].map(
        (phase) => share(phase) > 0 && html("span", { style: `flex:${share(phase)}` }, phase),
      ),
    );
    Object.assign(this.slider, { max: last, value: step, className: current.phase });
    const items = player.opsAt(current).map(({ item }) => item);
    const labels = [...new Set(items.map((item) => item.label))].join(" and ");
    const title = items.length ? `${labels}, ${current.phase}` : "the inputs";
    this.slider.setAttribute("aria-valuetext", `step ${step} of ${last}: ${title}`);
    this.count.textContent = `step ${step} of ${last}`;
    this.memory.textContent = items.length ? `${bytes(items[0][current.phase].live)} saved` : "";
    this.memory.title = `Held for backward after this step, and drawn as bars along the timeline. Peak: ${bytes(peak)}.`;
    this.drawPlay();
    this.drawSpeed();
  }

  drawSpeed() {
    this.speed.textContent = `${this.player.speed === 0.5 ? "½" : this.player.speed}×`;
    this.speed.title = this.speed.ariaLabel = `Speed: ${this.speed.textContent}`;
  }

  drawFormats() {
    const { player } = this;
    const format = (text, save) => {
      const onclick = () => {
        this.menu.open = false;
        player.focus();
        player.pause();
        save();
      };
      return html("button", { type: "button", onclick }, text);
    };
    const name = (view) => (view.others.length ? `“${view.title.textContent}”` : "The trace");
    refill(
      this.formats,
      format("This step as SVG", () => exportStep(player, "svg")),
      format("This step as PNG", () => exportStep(player, "png")),
      player.views.map((view) => format(`${name(view)} as JSON`, () => exportTrace(view))),
    );
  }

  drawPlay() {
    const label = this.player.playing ? "Pause" : "Play";
    if (this.play.title === label) return;
    refill(this.play, icon(this.player.playing ? "pause" : "play"));
    this.play.title = this.play.ariaLabel = label;
  }
}
