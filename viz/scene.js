// Drawing the scenes that Python has laid out. docs/trace.md says what they are made of.

import { drawCells } from "./cells.js";
import { svg } from "./dom.js";
import { drawTile, fits, sampleOf } from "./tiles.js";

/**
 * What a scene is drawn for. Only a plate has a `page`: the number of its first tile.
 * @typedef {{model: Model, clock: Clock, sample: number, page?: number}} Moment
 */

const TAGS = ["g", "rect", "path", "text", "title"];
const GEOMETRY = ["x", "y", "width", "height", "rx", "d", "transform", "stroke-width"];

/** @type {(shapes: Trace.Shape[], moment?: Moment) => Element[]} */
export function drawShapes(shapes, moment) {
  return shapes.map(({ tag, kind, at, text, shapes, slot }) => {
    const content = slot && moment ? contentOf(slot, moment) : (shapes ?? text);
    const geometry = Object.fromEntries(GEOMETRY.map((name) => [name, at[name]])); // a file may name others
    const inside = Array.isArray(content) ? drawShapes(content, moment) : content;
    return svg(TAGS.includes(tag) ? tag : "g", { class: kind, ...geometry }, inside);
  });
}

/** @type {(slot: Trace.Slot, moment: Moment) => string | Trace.Shape[] | undefined} */
function contentOf({ tensor, shows, part, index }, { model, clock, page = 0 }) {
  const [{ map }, layer] = [model.tensors[tensor], model.layer(tensor, part, clock)];
  if (shows === "caption") return map?.captions[page - map.first + index];
  if (shows === "foot") return (layer ?? model.layer(tensor, "value", clock))?.foot;
  return shows === "stats" ? layer?.stats?.[index] : layer?.summary;
}

/** @type {(scene: Trace.Scene, moment: Moment) => unknown[]} */
export function drawScene({ shapes, panels }, moment) {
  return [drawShapes(shapes, moment), panels.map((panel) => drawPanel(panel, moment))];
}

/** @type {(panel: Trace.Panel, moment: Moment) => Element | null} */
function drawPanel(panel, { model, clock, sample, page }) {
  const [tensor, layer] = [model.tensors[panel.tensor], model.layer(panel.tensor, panel.part, clock)];
  if (panel.cw) return drawCells(model, panel, layer);
  const { map, frame } = tensor;
  const tile = (page ?? map?.first ?? 0) + panel.tile;
  if (map && tile >= map.count) return null;
  const picture = drawTile(map, panel, layer, sample, tile);
  if (page === undefined) return svg("g", {}, picture, svg("title", {}, layer?.stats?.join("\n")));
  const isFramed = map && frame && fits(frame, map) && frame.tile === tile && frame.sample === sampleOf(map, sample);
  const lens = isFramed && svg("g", { transform: `translate(${panel.x} ${panel.y})` }, drawShapes([frame.outline]));
  return svg("g", { class: "tile-slot", "data-tile": tile }, picture, lens);
}

/** @param {Trace.Token} token */
export function drawToken({ text, kind, w, h }) {
  const pill = svg("rect", { x: -w / 2, y: -h / 2, width: w, height: h, rx: h / 2 });
  return svg("g", { class: `token ${kind}` }, pill, svg("text", { y: 4 }, text));
}

// Marks are set after the layout, by view.mark.
/** @type {(x: number, y: number) => Element} */
export function drawBadge(x, y) {
  const disc = svg("rect", { x: -7, y: -7, width: 14, height: 14, rx: 7 });
  return svg("g", { class: "badge", transform: `translate(${x} ${y})` }, disc, svg("text", { y: 4 }, "!"));
}
