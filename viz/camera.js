// Pan, zoom and fit for the graph. It opens at a zoom where text can be read, and follows the step.

import { prefersStillness } from "./dom.js";

export const READABLE = 0.86;
const LARGEST_OPENING = 1.15;
const COMFORTABLE = 280; // pixels of height: a taller graph is not enlarged
const TALLEST = 460;

// The graph leaves room in the window for the close-up, which in a narrow cell also has its words below it.
// But a graph is not cut off to save only a little.
function heightFor(height, width) {
  const narrow = width < 640;
  const room = Math.max(290, Math.min(TALLEST, innerHeight - (narrow ? 560 : 420)));
  const whole = height <= (narrow ? Math.min(TALLEST, 1.15 * room) : TALLEST);
  return Math.round(Math.max(110, whole ? height : room));
}

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  size = { w: 1, h: 1 };
  dragged = false;

  /**
   * @param {HTMLElement} frame
   * @param {SVGElement} world
   */
  constructor(frame, world) {
    this.frame = frame;
    this.world = world;
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    // A plain wheel belongs to the notebook. Ctrl+wheel is also what a pinch sends.
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  open(size) {
    this.size = size;
    const width = this.frame.clientWidth || size.w;
    const fitting = Math.min(width / size.w, Math.max(COMFORTABLE / size.h, 0.92));
    this.scale = Math.max(READABLE, Math.min(LARGEST_OPENING, fitting));
    this.frame.style.height = `${heightFor(size.h * this.scale, width)}px`;
    this.moveTo(0, 0, false);
  }

  // A graph smaller than the frame is centred; a larger one cannot be dragged out of sight.
  moveTo(x, y, glide) {
    const settle = (at, room, extent) =>
      extent <= room + 1 ? (room - extent) / 2 : Math.min(0, Math.max(room - extent, at));
    const [w, h] = [this.size.w * this.scale, this.size.h * this.scale];
    const { clientWidth, clientHeight } = this.frame;
    this.x = settle(x, clientWidth, w);
    this.y = settle(y, clientHeight, h);
    this.world.style.transition = glide && !prefersStillness() ? "transform .35s ease" : "none";
    this.world.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    const more = {
      left: this.x < -8,
      right: this.x + w > clientWidth + 8,
      up: this.y < -8,
      down: this.y + h > clientHeight + 8,
    };
    this.frame.dataset.more = Object.keys(more)
      .filter((side) => more[side])
      .join(" ");
  }

  pan(dx, dy) {
    this.moveTo(this.x + dx, this.y + dy, true);
  }

  zoom(factor, cx = this.frame.clientWidth / 2, cy = this.frame.clientHeight / 2, glide = true) {
    const scale = Math.min(3, Math.max(Math.min(this.fitting(), 0.5), this.scale * factor));
    const ratio = scale / this.scale;
    this.scale = scale;
    this.moveTo(cx - (cx - this.x) * ratio, cy - (cy - this.y) * ratio, glide);
  }

  fitting() {
    return Math.min(this.frame.clientWidth / this.size.w, this.frame.clientHeight / this.size.h, LARGEST_OPENING);
  }

  fit() {
    this.scale = this.fitting();
    this.moveTo(0, 0, true);
  }

  // Bring a box into view with some of its surroundings, moving no further than needed.
  // `around` holds the box, and takes its place along each axis where it fits.
  reveal(box, glide, around = box) {
    const { x, w } = around.w * this.scale <= this.frame.clientWidth ? around : box;
    const { y, h } = around.h * this.scale <= this.frame.clientHeight ? around : box;
    const along = (at, start, extent, room) => {
      const margin = Math.max(0, Math.min(200, (room - extent * this.scale) / 2));
      return Math.min(Math.max(at, margin - start * this.scale), room - margin - (start + extent) * this.scale);
    };
    this.moveTo(along(this.x, x, w, this.frame.clientWidth), along(this.y, y, h, this.frame.clientHeight), glide);
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoom(
      Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150),
      event.clientX - left,
      event.clientY - top,
      false,
    );
  }

  drag(down) {
    if (down.button !== 0) return;
    const [x, y] = [this.x, this.y];
    const done = new AbortController();
    this.dragged = false;
    const move = (event) => {
      const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
      this.dragged ||= Math.hypot(dx, dy) > 4;
      if (this.dragged) this.moveTo(x + dx, y + dy, false);
    };
    addEventListener("pointermove", move, { signal: done.signal });
    for (const end of ["pointerup", "pointercancel"])
      addEventListener(end, () => done.abort(), { signal: done.signal });
  }
}
