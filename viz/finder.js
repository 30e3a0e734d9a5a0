// Find a tensor or a layer by its name, at any level of the graph.

import { html, isOurKey, refill } from "./dom.js";

// Every name, with the shallowest level that shows it and the item to stand on there.
/** @param {Model} model */
export function places({ trace, items, tensors }) {
  const found = new Map();
  trace.levels.forEach((level, id) => {
    const own = level.items.map((k) => items[k]);
    const add = (name, item) => item && name && !found.has(name) && found.set(name, { level: id, item: item.id });
    for (const item of own) for (const name of [item.path, item.label]) add(name, item);
    for (const tensor of level.boxes.flatMap((box) => box.tensor ?? [])) {
      const maker = own.find((item) => item.outputs.includes(tensor));
      add(tensors[tensor].name, maker ?? own.find((item) => item.inputs.includes(tensor)));
    }
  });
  return found;
}

/** @type {(names: string[], text: string) => string | undefined} */
export function bestMatch(names, text) {
  const wanted = text.trim().toLowerCase();
  const tests = [(name) => name === wanted, (name) => name.startsWith(wanted), (name) => name.includes(wanted)];
  const matches = tests.flatMap((test) => names.filter((name) => wanted && test(name.toLowerCase())));
  return names.includes(text) ? text : matches[0];
}

export class Finder {
  places = new Map();

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.list = html("datalist", { id: `names-${Math.random().toString(36).slice(2)}` });
    this.input = html("input", {
      type: "search",
      list: this.list.id,
      placeholder: "Find by name",
      "aria-label": "Find a tensor or layer",
      oninput: () => this.input.setCustomValidity(""),
      onchange: () => this.go(),
      onkeydown: (event) => this.key(event),
    });
    this.node = html("span", { class: "finder" }, this.input, this.list);
  }

  // A graph that is all on show needs no search.
  open() {
    const { model } = this.view;
    this.places = places(model);
    this.node.hidden = model.items.length <= 8;
    refill(
      this.list,
      [...this.places.keys()].map((value) => html("option", { value })),
    );
  }

  // A notebook takes Enter for itself, so no change would follow it there.
  key(event) {
    if (event.key === "Escape") this.view.player.focus();
    if (event.key === "Enter" && isOurKey(event)) this.go();
  }

  // A path such as "2" may be drawn after its model's name, as "model.2".
  goToLayer(path) {
    const names = [...this.places.keys()].filter((name) => `.${name}`.endsWith(`.${path}`));
    const place = this.places.get(names.sort((a, b) => a.length - b.length)[0]);
    if (place) this.view.goTo(place.level, place.item);
  }

  go() {
    const { input } = this;
    const place = this.places.get(bestMatch([...this.places.keys()], input.value));
    input.setCustomValidity(place || !input.value ? "" : "Nothing that is drawn has this name.");
    if (!place) return input.reportValidity();
    input.value = "";
    this.view.goTo(place.level, place.item);
  }
}
