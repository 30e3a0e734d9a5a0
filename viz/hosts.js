// The two ways into a page: a custom element around saved output, and an anywidget.

import { notebookLink, widgetLink } from "./kernel.js";
import { Player } from "./player.js";

function unpack(base64) {
  const packed = new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function visible(element) {
  return new Promise((resolve) => {
    const observer = new ResizeObserver(() => element.offsetWidth && resolve(observer.disconnect()));
    observer.observe(element);
  });
}

// The element's children, a picture and a trace for each view, are what a page without scripts shows instead.
export function defineElement(tag, css) {
  if (customElements.get(tag)) return;
  customElements.define(
    tag,
    class extends HTMLElement {
      async connectedCallback() {
        const scripts = [...this.querySelectorAll('script[type="application/json"]')];
        if (this.started || !scripts.length) return;
        this.started = true;
        if (this.closest(".tl-saved")) await visible(this); // a widget's still is seldom seen
        const read = (script) => {
          const data = JSON.parse(script.textContent);
          return script.hasAttribute("data-gzip") ? unpack(data) : data;
        };
        const traces = await Promise.all(scripts.map(read));
        this.player = new Player(this, css);
        this.player.links = scripts.map((script) => notebookLink(script.getAttribute("data-live")));
        this.player.load(...traces);
        const ties = this.closest("[data-ties]")?.getAttribute("data-ties");
        if (ties) this.player.views[0].useTies(ties);
        // A finding of viz.watch opens at its layer, unless a mark already shows where the trouble begins.
        const [view] = this.player.views;
        const layer = this.closest("[data-layer]")?.getAttribute("data-layer");
        if (layer && view && !view.model.trace.marks.length) view.graph.finder.goToLayer(layer);
      }
    },
  );
}

export function widgetRenderer(css) {
  return ({ model, el }) => {
    let listening = false; // true while the player follows Python, and has nothing to report
    const report = ({ views: [{ level, step, outer, model: shown }] }) => {
      if (listening || outer.length) return;
      if (level === 0) model.set("step", step);
      model.set("ties", shown.ties);
      model.save_changes();
    };
    const player = new Player(el.appendChild(document.createElement("div")), css, report);
    const link = widgetLink(model);
    const follow = (action) => () => {
      listening = true;
      action();
      listening = false;
    };
    const useTies = () => player.views[0].useTies(model.get("ties"));
    const goToStep = () => {
      const [view] = player.views;
      while (view.outer.length) view.goBack();
      if (view.level !== 0) {
        view.enter(0, model.get("step"));
        player.follow(view);
      } else if (player.step !== model.get("step")) player.seek(model.get("step"));
    };
    const load = () => {
      player.links = [model.get("is_live") ? link : null];
      player.load(JSON.parse(model.get("trace")));
      if (player.views[0].level === 0 && player.step !== model.get("step")) player.seek(model.get("step"), false);
      useTies();
    };
    model.on("change:trace", follow(load));
    model.on("change:step", follow(goToStep));
    model.on("change:ties", follow(useTies));
    follow(load)();
    return () => player.destroy();
  };
}
