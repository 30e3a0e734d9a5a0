// A widget needs its kernel. This says so when that has gone, and keeps the widget's still out of the way.

const PATIENCE_MS = 3000;
const ASLEEP = "Asleep: its kernel has stopped or restarted. To wake it, run the cells above, then this one.";
const WAITING =
  "The kernel has not answered yet. If a cell is running, wait, or interrupt it. If the kernel has restarted, run the cells above, then this one.";
// The banner says it once, so the broken-link icons that ipywidgets puts on every box can go.
const LOOK = `
.tl-pulse { margin: 8px 16px; padding: 7px 12px; border-left: 3px solid #e6a100; border-radius: 4px; background: #e6a10026; font-size: 13px; line-height: 1.45; }
[class*="tl-live-"]::before, [class*="tl-live-"] .jupyter-widgets-disconnected::before { display: none !important; }
.tl-asleep .widget-slider { opacity: 0.6; }`;

// Where each output has a frame to itself, as in Colab, no style sheet can see both the widget and its still.
const channelOf = (key, element) =>
  window === window.top || element.closest(".jp-OutputArea") ? null : new BroadcastChannel(`tinygrad-${key}`);

// An empty element inside the still, which hides it for as long as the widget says that it is there.
export function defineStill(tag) {
  if (customElements.get(tag)) return;
  customElements.define(
    tag,
    class extends HTMLElement {
      connectedCallback() {
        const still = this.parentElement;
        this.channel = channelOf(this.dataset.key, this);
        if (!this.channel || !still) return;
        const show = (visible) => (still.style.display = visible ? "" : "none");
        const timer = setTimeout(show, 400, true);
        show(false);
        this.channel.onmessage = ({ data }) => {
          if (data === "anyone?") return;
          clearTimeout(timer);
          show(data === "gone");
        };
        this.channel.postMessage("anyone?");
      }

      disconnectedCallback() {
        this.channel?.close();
      }
    },
  );
}

// JupyterLab leaves a widget looking alive after a restart, but its kernel connection drops the widget's comm.
function hasLostKernel(model, root) {
  if (root.classList.contains("jupyter-widgets-disconnected")) return true;
  const kernel = model.widget_manager?.kernel;
  if (kernel === null) return true;
  return Boolean(kernel?.hasComm) && (kernel.status === "dead" || !kernel.hasComm(model.get("comm_id")));
}

function putToSleep(root) {
  root.classList.add("tl-asleep");
  for (const control of root.querySelectorAll("input, select, button")) control.disabled = true;
  for (const slider of root.querySelectorAll(".widget-slider")) slider.inert = true;
}

// As in the player, a plain key is no command to the notebook, where X would cut the cell. And a box passes Ctrl+S on.
function routeKey(event, root) {
  const { target } = event;
  if (target.shadowRoot) return; // a player, which judges its own keys
  const isChord = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
  target.toggleAttribute("data-lm-suppress-shortcuts", !isChord && event.key !== "Escape");
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.key !== "s" || target.type !== "text") return;
  event.preventDefault();
  event.stopPropagation();
  root.dispatchEvent(new KeyboardEvent("keydown", event));
}

// Train and Pause disable each other, and a disabled button drops the focus.
function handOnFocus(button) {
  if (button?.matches(".tl-toggle:disabled") && [button, document.body].includes(document.activeElement))
    button.parentElement.querySelector(".tl-toggle:enabled")?.focus({ preventScroll: true });
}

export function renderPulse({ model, el }) {
  const key = model.get("key");
  const banner = el.appendChild(document.createElement("div"));
  const root = () => el.closest(`.tl-live-${key}`);
  const say = (words) => Object.assign(banner, { textContent: words, hidden: !words });
  Object.assign(banner, { className: "tl-pulse", role: "status", hidden: true });
  el.appendChild(document.createElement("style")).textContent = LOOK;
  el.style.margin = 0;

  let [isAsleep, timer] = [false, 0];
  /** @type {EventTarget | null} */
  let touched = null;
  /** @type {BroadcastChannel | null | undefined} */
  let channel;
  const look = () => {
    if (!el.isConnected || isAsleep) return;
    if (channel === undefined) {
      channel = channelOf(key, el);
      channel?.addEventListener("message", ({ data }) => data === "anyone?" && channel?.postMessage("here"));
      channel?.postMessage("here");
    }
    handOnFocus(touched);
    isAsleep = hasLostKernel(model, root());
    if (!isAsleep) return;
    say(ASLEEP);
    putToSleep(root());
  };
  const watch = setInterval(look, 250);

  // Other front ends do not tell. There, a control that gets no answer is the only sign.
  const ask = (event) => {
    const path = event.composedPath();
    const isAction =
      event.type === "keydown" ? event.key === "Enter" : path[0].type !== "text" || event.type === "change";
    if (isAsleep || !isAction || !path.includes(root()) || !path.some((node) => node.matches?.(".tl-controls"))) return;
    // A box's latest text may be held back behind an earlier keystroke, and Enter would overtake it.
    model.send({ typed: [...root().querySelectorAll(".tl-guess input")].map((box) => box.value) });
    if (path[0].matches(".tl-interrupts")) model.widget_manager?.kernel?.interrupt?.();
    timer ||= setTimeout(() => isAsleep || say(WAITING), PATIENCE_MS);
  };
  model.on("msg:custom", () => {
    clearTimeout(timer);
    timer = 0;
    if (!isAsleep) say("");
  });
  const listening = new AbortController();
  const listen = (type, hear) => window.addEventListener(type, hear, { capture: true, signal: listening.signal });
  const isInside = (event) => event.composedPath().includes(root());
  for (const type of ["keydown", "change", "click"]) listen(type, ask);
  for (const type of ["focusin", "pointerdown"])
    listen(type, (event) => (touched = isInside(event) ? event.target : null));
  listen("keydown", (event) => isInside(event) && routeKey(event, root()));

  return () => {
    clearInterval(watch);
    listening.abort();
    channel?.postMessage("gone");
    channel?.close();
  };
}
