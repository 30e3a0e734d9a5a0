// Saving the step on screen as a standalone picture. Styles are written out, so slide software can read it.

import { html, svg } from "./dom.js";

const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-opacity",
  "stroke-linecap",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
  "text-anchor",
  "image-rendering",
];

// Mixed colours compute to color(srgb ...), which few programs other than browsers know.
function plainColour(value) {
  return value.replace(
    /color\(srgb ([^)]*)\)/,
    (_, parts) =>
      `rgb(${parts
        .split(" ")
        .slice(0, 3)
        .map((part) => Math.round(255 * part))})`,
  );
}

function flatten(node) {
  const copy = node.cloneNode(true);
  const copies = [copy, ...copy.querySelectorAll("*")];
  [node, ...node.querySelectorAll("*")].forEach((original, k) => {
    const style = getComputedStyle(original);
    for (const name of ["class", "style"]) copies[k].removeAttribute(name);
    for (const name of PAINT) copies[k].setAttribute(name, plainColour(style.getPropertyValue(name)));
  });
  return copy;
}

// The words of an HTML element as SVG text, each line where the browser put it.
function words(node, dx, dy) {
  const lines = [];
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = /** @type {Text} */ (walker.currentNode);
    const parent = text.parentElement;
    if (!parent || parent.closest("button:not([aria-pressed=true])")) continue;
    const style = getComputedStyle(parent);
    const colour = parent.closest("button") ? getComputedStyle(node).color : style.color;
    const range = document.createRange();
    let line = /** @type {{top: number, node: Element} | null} */ (null);
    for (const word of text.data.matchAll(/\S+/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const box = range.getClientRects()[0];
      if (!box) continue;
      if (line && line.top === box.top) line.node.append(` ${word[0]}`);
      else {
        const look = {
          fill: plainColour(colour),
          "font-family": style.fontFamily,
          "font-size": style.fontSize,
          "font-weight": style.fontWeight,
        };
        line = {
          top: box.top,
          node: svg("text", { x: box.left + dx, y: box.top + 0.8 * box.height + dy, ...look }, word[0]),
        };
        lines.push(line.node);
      }
    }
  }
  return lines;
}

// A picture where the browser put it, within an area that starts at the height `top`.
function placed(picture, area, top) {
  const { left, top: y, width, height } = picture.getBoundingClientRect();
  const copy = flatten(picture);
  for (const entry of Object.entries({
    x: left - area.left,
    y: y - area.top + top,
    width,
    height,
    overflow: "visible",
  }))
    copy.setAttribute(...entry);
  return copy;
}

/** @param {View} view */
function viewPicture(view) {
  const { graph, closeUp, lower, plates } = view;
  const { left, width: room, bottom } = lower.getBoundingClientRect();
  const start = (plates.node.hidden ? lower : plates.row).getBoundingClientRect().top;
  const area = { left, top: start, width: room, height: bottom - start };
  const scale = Math.min(1.15, area.width / graph.level.w);
  const strip = view.whatIf.getBoundingClientRect(); // a what-if says so above the picture
  const top = strip.height + graph.level.h * scale;
  const [width, height] = [Math.ceil(area.width), Math.ceil(top + area.height)];
  const world = flatten(graph.world);
  world.setAttribute("transform", `translate(${(width - graph.level.w * scale) / 2} ${strip.height}) scale(${scale})`);
  const parts = [
    svg("rect", { y: top, width, height: "100%", fill: plainColour(getComputedStyle(lower).backgroundColor) }),
    world,
    strip.height > 0 && [
      svg("rect", { width, height: strip.height, fill: plainColour(getComputedStyle(view.whatIf).backgroundColor) }),
      words(view.whatIf, -strip.left, -strip.top),
    ],
    view.plates.node.hidden
      ? []
      : [...view.plates.node.querySelectorAll(".plates-row svg:not(.icon)")].map((plate) => placed(plate, area, top)),
    words(view.lit ? view.chain : view.notes.node, -area.left, top - area.top),
  ];
  if (!view.lit && view.shown.stage) parts.push(placed(closeUp.picture, area, top));
  return { width, height, parts };
}

// Several views stand side by side, each under its title.
/** @param {Player} player */
function stepPicture({ views, root }) {
  const pictures = views.map(viewPicture);
  const top = views.length > 1 ? views[0].title.offsetHeight : 0;
  const height = top + Math.max(...pictures.map((each) => each.height));
  let width = 0;
  const columns = pictures.map(({ parts, width: own }, k) => {
    const { left, top: y } = views[k].title.getBoundingClientRect();
    const title = top > 0 && words(views[k].title, -left, -y - top);
    width += own;
    return svg("g", { transform: `translate(${width - own} ${top})` }, parts, title);
  });
  const paper = svg("rect", { width, height, fill: plainColour(getComputedStyle(root).backgroundColor) });
  const picture = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, paper, columns);
  return { width, height, blob: new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" }) };
}

async function rasterise({ width, height, blob }) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  await image.decode();
  const canvas = html("canvas", { width: 2 * width, height: 2 * height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, 2 * width, 2 * height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

const whatIfs = (views) => views.map(({ model }) => (model.whatIf ? `-what-if-${model.whatIf}` : "")).join("");

export async function exportStep(player, kind) {
  const picture = stepPicture(player);
  const name = `step-${player.step}${whatIfs(player.views)}.${kind}`;
  download(kind === "svg" ? picture.blob : await rasterise(picture), name);
}

// The trace keeps the program's own gradients, and names the rule that was being tried.
/** @param {View} view */
export function exportTrace(view) {
  const trace = { ...view.model.trace, what_if: view.model.whatIf ?? undefined };
  download(new Blob([JSON.stringify(trace)], { type: "application/json" }), `trace${whatIfs([view])}.json`);
}
