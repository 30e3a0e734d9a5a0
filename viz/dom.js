// Small helpers for building elements. Text only ever enters the page as text nodes.

const SVG_NS = "http://www.w3.org/2000/svg";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

function present(children) {
  return children
    .flat(Infinity)
    .filter((child) => child !== undefined && child !== null && child !== false && child !== "");
}

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: object, ...children: unknown[]) => HTMLElementTagNameMap[Tag]} */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: object, ...children: unknown[]) => SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG_NS, tag), attributes, children);
}

// Focus would be lost with the element that has it. It goes to the new one of the same key, or else to the player.
/** @type {(node: Element, ...children: unknown[]) => void} */
export function refill(node, ...children) {
  const { activeElement: old } = /** @type {ShadowRoot} */ (node.getRootNode());
  const focus = (element) => element?.focus({ preventScroll: true });
  const isLost = old && old !== node && node.contains(old);
  if (isLost) focus(node.closest(".player"));
  node.replaceChildren(...present(children));
  if (isLost && old.hasAttribute("data-key")) focus(node.querySelector(`[data-key="${old.getAttribute("data-key")}"]`));
}

// In a notebook, a plain key is a command: X cuts the cell. So those stay in the player, and Ctrl+S, Shift+Enter
// and their like go on. A box for text also keeps its editing keys, such as Ctrl+A.
export function isOurKey(event) {
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const runs = event.key === "Enter" && (isChord || event.shiftKey);
  const edits = event.composedPath()[0].matches("[type=search]") && event.key?.toLowerCase() !== "s";
  return !runs && (!isChord || edits);
}

// Put a player in its host, with styles and keys of its own. Most notebooks hear a key after the player has. Notebook 7
// hears it first, at the document, and passes over a marked host: so each key is judged at the window, earlier still.
/** @type {(host: HTMLElement, css: string, root: HTMLElement) => void} */
export function mount(host, css, root) {
  const judge = (event) => host.toggleAttribute("data-lm-suppress-shortcuts", isOurKey(event));
  root.addEventListener("focusin", () => window.addEventListener("keydown", judge, true));
  root.addEventListener("focusout", () => window.removeEventListener("keydown", judge, true));
  root.addEventListener("keydown", (event) => isOurKey(event) && event.stopPropagation());
  (host.shadowRoot ?? host.attachShadow({ mode: "open" })).replaceChildren(html("style", {}, css), root);
}

const ICONS = {
  first: "M3 3h2v10H3zM13 3v10L5.5 8z",
  previous: "M10.5 2.5 5 8l5.5 5.5 1.4-1.4L7.8 8l4.1-4.1z",
  next: "M5.5 2.5 11 8l-5.5 5.5-1.4-1.4L8.2 8 4.1 3.9z",
  last: "M11 3h2v10h-2zM3 3v10l7.5-5z",
  play: "M4.5 2.5v11L13.5 8z",
  pause: "M4 3h3v10H4zM9 3h3v10H9z",
  plus: "M7.2 3h1.6v4.2H13v1.6H8.8V13H7.2V8.8H3V7.2h4.2z",
  minus: "M3 7.2h10v1.6H3z",
  fit: "M2 2h4.5v1.5h-3v3H2zM14 2v4.5h-1.5v-3h-3V2zM2 14V9.5h1.5v3h3V14zM14 14H9.5v-1.5h3v-3H14z",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return svg("svg", { viewBox: "0 0 16 16", class: "icon", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick) {
  return html(
    "button",
    { type: "button", class: `tool ${name}`, "aria-label": label, title: label, onclick },
    icon(name),
  );
}

export function prefersStillness() {
  return matchMedia("(prefers-reduced-motion: reduce)").matches;
}
