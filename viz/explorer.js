// What a view shows of its large tensors: which sample, which tiles, and where the lens is.
// The trace holds a few of each. A live kernel gives any other.

import { cellOf, fits, indexOf, inPlane, sampleOf } from "./tiles.js";

const PATIENCE_MS = 500;
const NO_KERNEL = "Run the cell again, in a live notebook, for any other.";

export class Explorer {
  message = "";
  asking = false;
  queued = new Map();
  refitted = new WeakSet(); // lenses that have been asked for again, to fit other axes
  /** @type {number[] | null} */ aim = null; // where the lens is on its way to

  /**
   * @param {View} view
   * @param {Link | null} link
   */
  constructor(view, link) {
    this.view = view;
    this.link = link;
    this.sample = view.model.trace.samples.held[0];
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
      if (this.queued.size) view.redraw();
    }
    this.asking = false;
    view.redraw(); // which may ask for tiles that are still missing
  }

  say(message) {
    this.message = message;
    this.view.redraw();
  }

  // A layer of one op has the lenses of that op.
  /** @type {(item?: Item) => Trace.Lens[] | undefined} */
  saved(item) {
    const lenses = item?.lenses;
    return typeof lenses === "number" ? this.saved(this.view.model.items[lenses]) : lenses;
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
    const lens = model.lenses.get(item.id) ?? null;
    if (lens && this.link && !this.refitted.has(lens) && this.frames(lens).some(({ isStale }) => isStale)) {
      this.refitted.add(lens);
      this.moveLens(lens.at[0], lens.at[1]);
    }
    return lens;
  }

  // A lens's frames, each with its tensor. One is stale if the reader has chosen other axes since.
  /** @param {Trace.Lens} lens */
  frames(lens) {
    return Object.entries(lens.tensors).flatMap(([id, { frame }]) => {
      const tensor = this.tensor(Number(id));
      return frame ? { tensor, tile: frame.tile, isStale: !fits(frame, tensor.map) } : [];
    });
  }

  /** @param {number} id */
  tensor(id) {
    return /** @type {Plated} */ (this.view.model.tensors[id]);
  }

  moveLens(tensor, cell, turnsPages = true) {
    const { model, item } = this.view;
    if (!this.saved(item)) return this.say("Open this group: the lens works on one op at a time.");
    if (!this.link) return this.say(`This page holds the lens only at the places above. ${NO_KERNEL}`);
    const planes = [...model.planes];
    this.ask({ kind: "lens", item: item.id, tensor, cell, sample: this.sample, planes }, (lens) => {
      model.lenses.set(item.id, lens);
      if (turnsPages && model === this.view.model) this.follow(lens);
    });
  }

  // Move the lens on this tensor by some rows and columns.
  /** @type {(id: number, by: number[]) => void} */
  nudge(id, by) {
    const [{ lens }, { map }] = [this, this.tensor(id)];
    const [aimed, cell] = (this.asking && this.aim) || lens?.at || [];
    const from = indexOf(map.shape, aimed === id ? cell : (lens?.tensors[id]?.frame?.corner ?? 0));
    const index = inPlane(map, from, (axis, k) => from[axis] + by[k]);
    this.aim = [id, cellOf(map.shape, index)];
    this.moveLens(id, this.aim[1]);
  }

  /** @param {Trace.Lens} lens */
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
  /** @param {Trace.Lens} lens */
  follow(lens) {
    for (const { tensor, tile, isStale } of this.frames(lens))
      if (!isStale) this.turnTo(tensor, tile - (tile % tensor.plate.per_page));
  }

  firstTile({ id, map }) {
    return this.view.model.pages.get(id) ?? map.first;
  }

  // Returns whether it could.
  /** @type {(tensor: Plated, tile: number) => boolean} */
  turnTo(tensor, tile) {
    const { id, map } = tensor;
    const isHeld = map.first <= tile && tile < map.first + map.captions.length;
    if (isHeld || this.link) this.view.model.pages.set(id, tile);
    return isHeld || Boolean(this.link);
  }

  /** @type {(tensor: Plated, by: number) => void} */
  turnPage(tensor, by) {
    const { per_page: step } = tensor.plate;
    const pages = Math.ceil(tensor.map.count / step);
    const tile = step * ((Math.floor(this.firstTile(tensor) / step) + by + pages) % pages);
    this.say(
      this.turnTo(tensor, tile) ? "" : `This page holds ${tensor.map.captions.length} of its tiles. ${NO_KERNEL}`,
    );
  }

  turnSample(by) {
    const { held, count } = this.view.model.trace.samples;
    const sorted = held.toSorted((a, b) => a - b);
    const next = sorted[(sorted.indexOf(this.sample) + by + held.length) % held.length];
    this.sample = this.link ? (this.sample + by + count) % count : next;
    const [id, cell] = this.lens?.at ?? [];
    const map = this.view.model.tensors[id]?.map;
    if (this.link && map && map.sample !== null)
      this.moveLens(
        id,
        cellOf(map.shape, indexOf(map.shape, cell).with(map.sample, sampleOf(map, this.sample))),
        false,
      );
    this.say(
      this.link || held.length === count ? "" : `This page holds ${held.length} of ${count} samples. ${NO_KERNEL}`,
    );
  }

  // Another trace, such as a definition's, may hold other samples.
  stayAmongHeld() {
    const { held } = this.view.model.trace.samples;
    if (!this.link && !held.includes(this.sample)) [this.sample] = held;
  }

  chooseAxes({ id }, axes) {
    const { model } = this.view;
    this.ask({ kind: "axes", tensors: [{ id, axes, first: 0 }], sample: this.sample }, (reply) => {
      model.pages.delete(id);
      model.planes.set(id, axes);
      model.take(reply);
    });
  }

  // Ask for the tiles that these tensors should be showing, and lack.
  /** @param {number[]} ids */
  fetchMissing(ids) {
    const { model } = this.view;
    const lacks = (tensor) => {
      const { map, value, grads } = tensor;
      const [first, layer] = [map && this.firstTile(tensor), value ?? grads[0]];
      if (!map || !layer?.tiles) return false;
      return !layer.tiles[sampleOf(map, this.sample)] || first < map.first || first >= map.first + map.captions.length;
    };
    const missing = [...new Set(ids)].map((id) => this.tensor(id)).filter(lacks);
    const tensors = missing.map((tensor) => ({
      id: tensor.id,
      axes: model.planes.get(tensor.id),
      first: this.firstTile(tensor),
    }));
    if (tensors.length && this.link && !this.asking && !model.ties && !this.message)
      this.ask({ kind: "tiles", tensors, sample: this.sample }, (reply) => model.take(reply));
  }
}
