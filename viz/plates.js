// The large tensors of a step, each as a plate: tiles, a histogram, and the frame of the lens.

import { drawCard } from "./cells.js";
import { html, iconButton, refill, svg } from "./dom.js";
import { drawShapes } from "./scene.js";
import { cellOf, drawTile, indexAt, sampleOf, tileOf } from "./tiles.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Plates {
  constructor(view) {
    this.view = view;
    this.bar = html("div", { class: "plates-bar" });
    this.row = html("div", { class: "plates-row" });
    this.message = html("p", { class: "quiet", role: "status" });
    this.node = html("div", { class: "plates" }, this.bar, this.row, this.message);
  }

  draw() {
    const { near, side, explorer, lit } = this.view;
    const tensors = lit ? [] : (side.plates ?? []).map((id) => near.tensors[id]);
    const focused = this.node.getRootNode().activeElement?.dataset.key;
    this.node.hidden = !tensors.length;
    refill(this.bar, tensors.length > 0 && this.tools(tensors));
    refill(
      this.row,
      tensors.map((tensor) => (tensor.plate ? this.plate(tensor) : !side.stage && this.card(tensor))),
    );
    refill(this.message, explorer.message);
    this.node.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  }

  focusFirst() {
    const [aimed] = this.view.explorer.lens?.at ?? [];
    (this.node.querySelector(`[data-key="plate ${aimed}"]`) ?? this.node.querySelector(".plate > svg"))?.focus();
  }

  tools(tensors) {
    const { explorer, model, item, current } = this.view;
    const batch = tensors.find(({ plate, map }) => plate && map.sample !== null)?.map;
    const count = batch?.shape[batch.sample];
    const saved = current.phase === "start" || model.ties ? undefined : explorer.saved(item);
    const place = (lens, k) =>
      html(
        "button",
        { type: "button", "data-key": `lens ${k}`, "aria-pressed": String(lens === explorer.lens), onclick: () => explorer.useSaved(lens) },
        lens.why,
      );
    const swatch = (kind) => html("i", { class: kind });
    const hint = explorer.link ? "Drag it, or press L and the arrows." : !saved?.length && "This page has none here.";
    return [
      count > 1 && stepper("sample", `${batch.names[batch.sample]}: ${sampleOf(batch, explorer.sample)} of ${count}`, (by) => explorer.turnSample(by)),
      saved && html("span", { class: "places" }, "Lens:", saved.map(place), hint),
      html(
        "span",
        { class: "hues" },
        html("span", {}, swatch("value"), swatch("grad"), "above 0"),
        html("span", {}, swatch("value below"), swatch("grad below"), "below 0"),
        html("span", {}, swatch("broken"), "NaN, ∞"),
      ),
    ];
  }

  card(tensor) {
    const { model, current, explorer } = this.view;
    const { w, h } = tensor.card;
    const card = drawCard(model, tensor, model.clock(current), explorer.sample);
    return svg("svg", { class: "small", width: w, height: h }, svg("g", { class: "card" }, card));
  }

  plate(tensor) {
    const { near, current, explorer } = this.view;
    const { plate, map, id } = tensor;
    const [first, clock] = [explorer.firstTile(tensor), near.clock(current)];
    const panels = plate.panels.filter((panel) => first + panel.tile < map.count);
    const tile = (panel) =>
      svg(
        "g",
        { class: "tile-slot", "data-part": panel.part, onpointerdown: (event) => this.drag(event, tensor, first + panel.tile) },
        drawTile(tensor, panel, near.layer(id, panel.part, clock), explorer.sample, first - map.first),
      );
    const caption = ({ x, y, w, tile }) =>
      svg("text", { class: "label middle", x: x + w / 2, y: y - 4 }, map.captions[first - map.first + tile] ?? "");
    const summary = ([part, [x, y]]) =>
      svg("g", { transform: `translate(${x} ${y})` }, drawShapes(near.layer(id, part, clock)?.shapes ?? []));
    const picture = svg(
      "svg",
      {
        width: plate.w,
        viewBox: `0 0 ${plate.w} ${plate.h}`,
        tabindex: 0,
        role: "img",
        "aria-label": `${tensor.name}. The arrows move the lens.`,
        "data-key": `plate ${id}`,
        onkeydown: (event) => this.key(event, id),
      },
      drawShapes(plate.shapes),
      panels.map(tile),
      plate.per_page > 1 && panels.filter(({ part }) => part === "value").map(caption),
      panels.map((panel) => this.frame(tensor, panel, first + panel.tile)),
      Object.entries(plate.summaries).map(summary),
    );
    return html("div", { class: "plate", "data-name": tensor.name }, picture, this.choices(tensor, first));
  }

  frame({ frame, map }, { x, y, w, h }, tile) {
    const starts = frame?.length === map.shape.length && frame.map(([start]) => start);
    if (!starts || tileOf(map, starts) !== tile) return null;
    if (map.sample !== null && starts[map.sample] !== sampleOf(map, this.view.explorer.sample)) return null;
    const span = (axis, at, size) => {
      const [start, stop] = axis === null ? [0, 1] : frame[axis].map((k) => k / map.shape[axis]);
      const length = Math.max(6, size * (stop - start)) + 2;
      return [at + (size * (start + stop)) / 2 - length / 2, length];
    };
    const [[left, width], [top, height]] = [span(map.columns, x, w), span(map.rows, y, h)];
    return svg("rect", { class: "lens", x: left, y: top, width, height, rx: 1.5 });
  }

  choices(tensor, first) {
    const { explorer } = this.view;
    const { map, plate, id, shape } = tensor;
    const last = Math.min(first + plate.per_page, map.count) - 1;
    const counted = map.names.filter((_, axis) => ![map.rows, map.columns, map.sample].includes(axis) && map.shape[axis] > 1);
    const text = `${counted.join(" × ")}: ${first}${last > first ? `–${last}` : ""} of ${map.count}`;
    const long = [...shape.keys()].filter((axis) => shape[axis] > 1);
    const pairs = long.flatMap((rows) => long.filter((axis) => axis > rows).map((columns) => [rows, columns]));
    const option = (pair) =>
      html("option", { value: pair.join(), selected: `${pair}` === `${[map.rows, map.columns]}` }, `axes ${pair.join(" × ")}`);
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
      map.count > plate.per_page ? stepper(`tiles ${id}`, text, (by) => explorer.turnPage(tensor, by)) : map.count > 1 && text,
      explorer.link && pairs.length > 1 && chooser,
    );
  }

  key(event, id) {
    if (!(event.key in ARROWS) && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") return this.view.player.focus();
    this.view.explorer.nudge(id, ...ARROWS[event.key].map((by) => by * (event.shiftKey ? 8 : 1)));
  }

  drag(down, { id, map }, tile) {
    const { explorer, player } = this.view;
    const box = down.currentTarget.querySelector(".tile-frame").getBoundingClientRect();
    const done = new AbortController();
    let before = null;
    const move = ({ clientX, clientY }) => {
      const index = indexAt(map, explorer.sample, tile, (clientY - box.top) / box.height, (clientX - box.left) / box.width);
      const cell = cellOf(map.shape, index);
      if (cell !== before) explorer.moveLens(id, (before = cell));
    };
    down.preventDefault();
    down.currentTarget.closest("svg").focus({ preventScroll: true });
    player.pause();
    move(down);
    addEventListener("pointermove", move, { signal: done.signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => done.abort(), { signal: done.signal });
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
