// The large tensors of a step, each as a plate: tiles, a histogram, and the frame of the lens.

import { html, iconButton, refill, svg } from "./dom.js";
import { drawScene } from "./scene.js";
import { cellOf, indexAt, sampleOf, tileAxes } from "./tiles.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Plates {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.bar = html("div", { class: "plates-bar" });
    this.row = html("div", { class: "plates-row" });
    this.message = html("p", { class: "quiet", role: "status" });
    this.node = html("div", { class: "plates" }, this.bar, this.row, this.message);
  }

  draw() {
    const { near, shown, explorer, lit } = this.view;
    const tensors = lit ? [] : shown.plates.map((id) => near.tensors[id]);
    refill(this.bar, tensors.length > 0 && this.tools(tensors));
    refill(
      this.row,
      tensors.map((tensor) =>
        tensor.plate ? this.plate(/** @type {Plated} */ (tensor)) : !shown.stage && this.card(tensor),
      ),
    );
    refill(this.message, explorer.message);
    this.node.hidden = !tensors.length;
  }

  focusFirst() {
    const [aimed] = this.view.explorer.lens?.at ?? [];
    if (!this.focusOn(`[data-key="plate ${aimed}"]`)) this.focusOn(".plate > svg");
  }

  focusOn(selector) {
    const node = /** @type {HTMLElement | null} */ (this.node.querySelector(selector));
    node?.focus();
    return node;
  }

  tools(tensors) {
    const { explorer, model, item, current } = this.view;
    const batch = tensors.find(({ plate, map }) => plate && map.sample !== null)?.map;
    const count = batch?.shape[batch.sample];
    const saved = current.phase === "start" || model.ties ? undefined : explorer.saved(item);
    const place = (lens, k) =>
      html(
        "button",
        {
          type: "button",
          "data-key": `lens ${k}`,
          "aria-pressed": String(lens === explorer.lens),
          onclick: () => explorer.useSaved(lens),
        },
        lens.why,
      );
    const swatch = (kind) => html("i", { class: kind });
    const hint = explorer.link ? "Drag it, or press L and the arrows." : !saved?.length && "This page has none here.";
    return [
      count > 1 &&
        stepper("sample", `${batch.names[batch.sample]}: ${sampleOf(batch, explorer.sample)} of ${count}`, (by) =>
          explorer.turnSample(by),
        ),
      saved && html("span", { class: "places" }, "Lens:", saved.map(place), hint && html("span", {}, hint)),
      html(
        "span",
        { class: "hues" },
        html("span", {}, swatch("value"), swatch("grad"), "above 0"),
        html("span", {}, swatch("value below"), swatch("grad below"), "below 0"),
        html("span", {}, swatch("broken"), "NaN, ∞"),
      ),
    ];
  }

  /** @param {Trace.Tensor} tensor */
  card({ card }) {
    const drawn = svg("g", { class: "card" }, drawScene(card, this.view.moment));
    return svg("svg", { class: "small", width: card.w, height: card.h }, drawn);
  }

  /** @param {Plated} tensor */
  plate(tensor) {
    const { plate, id, name } = tensor;
    const page = this.view.explorer.firstTile(tensor);
    const picture = svg(
      "svg",
      {
        width: plate.w,
        viewBox: `0 0 ${plate.w} ${plate.h}`,
        tabindex: 0,
        role: "img",
        "aria-label": `${name}. The arrows move the lens.`,
        "data-key": `plate ${id}`,
        onkeydown: (event) => this.key(event, id),
        onpointerdown: (event) => this.drag(event, tensor),
      },
      drawScene(plate, { ...this.view.moment, page }),
    );
    const style = `flex-basis: ${0.9 * plate.w}px`; // it shrinks a little, if that lets two stand side by side
    return html("div", { class: "plate", "data-name": name, style }, picture, this.choices(tensor, page));
  }

  /** @type {(tensor: Plated, first: number) => Element} */
  choices(tensor, first) {
    const { explorer } = this.view;
    const { map, plate, id, shape } = tensor;
    const last = Math.min(first + plate.per_page, map.count) - 1;
    const counted = tileAxes(map).flatMap((axis) => (map.shape[axis] > 1 ? map.names[axis] : []));
    const text = `${counted.join(" × ")}: ${first}${last > first ? `–${last}` : ""} of ${map.count}`;
    const long = [...shape.keys()].filter((axis) => shape[axis] > 1);
    const pairs = long.flatMap((rows) => long.filter((axis) => axis > rows).map((columns) => [rows, columns]));
    const option = (pair) =>
      html(
        "option",
        { value: pair.join(), selected: `${pair}` === `${[map.rows, map.columns]}` },
        `axes ${pair.join(" × ")}`,
      );
    const chooser = html(
      "select",
      {
        "aria-label": `Rows and columns of ${tensor.name}`,
        "data-key": `axes ${id}`,
        onchange: ({ target }) => explorer.chooseAxes(tensor, target.value.split(",").map(Number)),
      },
      pairs.map(option),
    );
    return html(
      "div",
      { class: "choices" },
      map.count > plate.per_page
        ? stepper(`tiles ${id}`, text, (by) => this.turnPages(tensor, by))
        : map.count > 1 && text,
      map.rows !== null &&
        map.columns !== null &&
        `${map.names[map.rows]} ${map.names[map.columns]}` === "query key" &&
        "↓ query, → key",
      explorer.link && pairs.length > 1 && chooser,
    );
  }

  // The two ends of an op turn together, if they stand at the same tiles.
  /** @type {(tensor: Plated, by: number) => void} */
  turnPages(tensor, by) {
    const { explorer, near, shown } = this.view;
    const place = (each) => `${each.map.count} ${each.plate.per_page} ${explorer.firstTile(each)}`;
    const alike = shown.plates
      .map((id) => near.tensors[id])
      .filter((each) => each.plate && place(each) === place(tensor));
    for (const each of alike) explorer.turnPage(/** @type {Plated} */ (each), by);
  }

  key(event, id) {
    if (!(event.key in ARROWS) && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") return this.view.player.focus();
    this.view.explorer.nudge(
      id,
      ARROWS[event.key].map((by) => by * (event.shiftKey ? 8 : 1)),
    );
  }

  /** @type {(down: any, tensor: Plated) => void} */
  drag(down, { id, map }) {
    const { explorer, player } = this.view;
    const slot = down.target.closest(".tile-slot");
    if (!slot) return;
    const { top, left, width, height } = slot.querySelector(".tile-frame").getBoundingClientRect();
    const done = new AbortController();
    let before = -1;
    const move = ({ clientX, clientY }) => {
      const shares = [(clientY - top) / height, (clientX - left) / width];
      const cell = cellOf(map.shape, indexAt(map, explorer.sample, Number(slot.dataset.tile), shares));
      if (cell !== before) explorer.moveLens(id, cell);
      before = cell;
    };
    down.preventDefault();
    down.currentTarget.focus({ preventScroll: true });
    player.pause();
    move(down);
    addEventListener("pointermove", move, { signal: done.signal });
    for (const end of ["pointerup", "pointercancel"])
      addEventListener(end, () => done.abort(), { signal: done.signal });
  }
}

function stepper(key, text, turn) {
  const noun = key.split(" ")[0];
  const button = (icon, label, by) => {
    const node = iconButton(icon, `${label} ${noun}`, () => turn(by));
    node.dataset.key = `${key} ${label}`;
    return node;
  };
  return html("span", { class: "stepper" }, button("previous", "Earlier", -1), text, button("next", "Later", 1));
}
