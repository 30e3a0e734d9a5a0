// What a view shows of its large tensors: which sample, which tiles, and where the lens is.
// The trace holds a few of each. A live kernel gives any other.

import { cellOf, indexOf, sampleOf, tileOf } from "./tiles.js";

const PATIENCE_MS = 500;
export const NO_KERNEL = "Run the cell again, in a live notebook, for any other.";

export class Explorer {
  constructor(view, link) {
    Object.assign(this, { view, link, message: "", sample: view.model.trace.samples.held[0] });
    this.asking = false;
    this.queued = new Map();
  }

  // One request is under way at a time. Of those that wait, the newest of each kind counts.
  async ask(request, use) {
    const { view } = this;
    this.queued.set(request.kind, { request: { ...request, path: view.outer.map(({ item }) => item) }, use });
    if (this.asking) return;
    this.asking = true;
    for (const [kind, next] of this.queued) {
      this.queued.delete(kind);
      const timer = setTimeout(() => this.say("Waiting for the kernel, which is busy."), PATIENCE_MS);
      const reply = JSON.parse((this.link ? await this.link(next.request) : null) ?? "null");
      clearTimeout(timer);
      if (reply === null) this.link = null;
      this.message = reply === null ? `The kernel no longer has this picture. ${NO_KERNEL}` : (reply.error ?? "");
      if (reply && !reply.error) next.use(reply);
      view.redraw();
    }
    this.asking = false;
  }

  say(message) {
    this.message = message;
    this.view.redraw();
  }

  // A layer of one op has the lenses of that op.
  saved(item) {
    const { lenses } = item ?? {};
    return typeof lenses === "number" ? this.view.model.items[lenses].lenses : lenses;
  }

  get lens() {
    const { model, item, current } = this.view;
    const saved = current.phase === "start" || model.ties ? undefined : this.saved(item);
    if (!saved) return null;
    if (!model.lenses.has(item.id)) {
      model.lenses.set(item.id, saved[0] ?? null);
      if (saved.length) this.follow(saved[0]);
      else if (this.link) this.moveLens(null, null);
    }
    return model.lenses.get(item.id);
  }

  moveLens(tensor, cell) {
    const { model, item } = this.view;
    if (!this.saved(item)) return this.say("Open this group: the lens works on one op at a time.");
    if (!this.link) return this.say(`This page holds the lens only at the places above. ${NO_KERNEL}`);
    this.ask({ kind: "lens", item: item.id, tensor, cell, sample: this.sample }, (lens) => {
      model.lenses.set(item.id, lens);
      if (model === this.view.model) this.follow(lens);
    });
  }

  // Move the lens on this tensor by some rows and columns.
  nudge(id, down, along) {
    const { lens } = this;
    const { map } = this.view.model.tensors[id];
    const frame = lens?.tensors[id]?.frame;
    const [aimed, cell] = (this.asking && this.aim) || lens?.at || [];
    const index = aimed === id ? indexOf(map.shape, cell) : (frame?.map(([start]) => start) ?? map.shape.map(() => 0));
    for (const [axis, by] of [[map.rows, down], [map.columns, along]]) {
      if (axis !== null) index[axis] = Math.max(0, Math.min(map.shape[axis] - 1, index[axis] + by));
    }
    this.aim = [id, cellOf(map.shape, index)];
    this.moveLens(...this.aim);
  }

  useSaved(lens) {
    const { model, item } = this.view;
    const { map } = model.tensors[lens.at[0]];
    model.lenses.set(item.id, lens);
    const sample = map && map.sample !== null ? indexOf(map.shape, lens.at[1])[map.sample] : this.sample;
    if (this.link || model.trace.samples.held.includes(sample)) this.sample = sample;
    this.follow(lens);
    this.say("");
  }

  // Turn each tensor to the tile that the lens is on.
  follow(lens) {
    for (const [id, { frame }] of Object.entries(lens.tensors)) {
      const tensor = this.view.model.tensors[id];
      if (frame && tensor.plate && frame.length === tensor.map.shape.length) {
        const tile = tileOf(tensor.map, frame.map(([start]) => start));
        this.turnTo(tensor, tile - (tile % tensor.plate.per_page));
      }
    }
  }

  firstTile({ id, map }) {
    return this.view.model.pages.get(id) ?? map.first;
  }

  // Returns whether it could.
  turnTo(tensor, tile) {
    const { id, map } = tensor;
    const isHeld = map.first <= tile && tile < map.first + map.captions.length;
    if (isHeld || this.link) this.view.model.pages.set(id, tile);
    return isHeld || Boolean(this.link);
  }

  turnPage(tensor, by) {
    const { per_page: step } = tensor.plate;
    const pages = Math.ceil(tensor.map.count / step);
    const tile = step * ((Math.floor(this.firstTile(tensor) / step) + by + pages) % pages);
    this.say(this.turnTo(tensor, tile) ? "" : `This page holds ${tensor.map.captions.length} of its tiles. ${NO_KERNEL}`);
  }

  turnSample(by) {
    const { held, count } = this.view.model.trace.samples;
    const sorted = held.toSorted((a, b) => a - b);
    const next = sorted.at((sorted.indexOf(this.sample) + by) % held.length);
    this.sample = this.link ? (this.sample + by + count) % count : next;
    const [id, cell] = this.lens?.at ?? [];
    const map = this.view.model.tensors[id]?.map;
    if (this.link && map && map.sample !== null)
      this.moveLens(id, cellOf(map.shape, indexOf(map.shape, cell).with(map.sample, sampleOf(map, this.sample))));
    this.say(this.link || held.length === count ? "" : `This page holds ${held.length} of ${count} samples. ${NO_KERNEL}`);
  }

  // Another trace, such as a definition's, may hold other samples.
  stayAmongHeld() {
    const { held } = this.view.model.trace.samples;
    if (!this.link && !held.includes(this.sample)) [this.sample] = held;
  }

  chooseAxes({ id }, axes) {
    const { model } = this.view;
    model.pages.delete(id);
    model.planes.set(id, axes);
    this.ask({ kind: "axes", tensors: [{ id, axes, first: 0 }], sample: this.sample }, (reply) => model.take(reply));
  }

  // Ask for the tiles that these tensors should be showing, and lack.
  fetchMissing(ids) {
    const { model } = this.view;
    const lacks = (tensor) => {
      const { map, value, grads } = tensor;
      const [first, layer] = [map && this.firstTile(tensor), value ?? grads[0]];
      if (!map || !layer?.tiles) return false;
      return !layer.tiles[sampleOf(map, this.sample)] || first < map.first || first >= map.first + map.captions.length;
    };
    const missing = [...new Set(ids)].map((id) => model.tensors[id]).filter(lacks);
    const tensors = missing.map((tensor) => ({ id: tensor.id, axes: model.planes.get(tensor.id), first: this.firstTile(tensor) }));
    if (tensors.length && this.link && !this.asking && !model.ties && !this.message)
      this.ask({ kind: "tiles", tensors, sample: this.sample }, (reply) => model.take(reply));
  }
}
