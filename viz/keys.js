// The keyboard. Every action of the pointer has a key.

import { cellCount } from "./cells.js";
import { isOurKey } from "./dom.js";
import { twinCell } from "./together.js";

// The cells that C and the arrow keys walk through: those of every card in the open level.
/** @type {(view: View, cells: number, tensors: number) => void} */
function walk(view, cells, tensors) {
  const { model, selected, item } = view;
  const cards = view.graph.level.boxes
    .flatMap((box) => box.tensor ?? [])
    .filter((id) => cellCount(model.tensors[id]) > 0);
  const order = [...new Set(cards)];
  if (!order.length) return;
  if (!selected)
    return view.select({ tensor: item?.inputs.find((id) => order.includes(id)) ?? order[0], cell: 0 }, true);
  const tensor = order[(order.indexOf(selected.tensor) + tensors + order.length) % order.length];
  const count = cellCount(model.tensors[tensor]);
  view.select({ tensor, cell: tensors ? 0 : (selected.cell + cells + count) % count }, true);
}

// Keys that concern a cell or a group go to the view that was last touched, and the others follow it.
/** @type {(player: Player, shift: boolean) => Record<string, () => unknown>} */
function actions(player, shift) {
  const view = player.active;
  const { item } = view;
  const cameras = (move) => () => {
    for (const { graph } of player.views) move(graph.camera);
  };
  const pan = (dx, dy) => cameras((camera) => camera.pan(dx, dy));
  const zoom = (factor) => cameras((camera) => camera.zoom(factor));
  const arrows = shift
    ? [pan(120, 0), pan(-120, 0), pan(0, 120), pan(0, -120)]
    : view.selected
      ? [() => walk(view, -1, 0), () => walk(view, 1, 0), () => walk(view, 0, -1), () => walk(view, 0, 1)]
      : [
          () => player.seek(player.step - 1),
          () => player.seek(player.step + 1),
          () => shiftFocus(view, -1),
          () => shiftFocus(view, 1),
        ];
  return {
    ArrowLeft: arrows[0],
    ArrowRight: arrows[1],
    ArrowUp: arrows[2],
    ArrowDown: arrows[3],
    Home: () => player.seek(0),
    End: () => player.seek(Infinity),
    " ": () => player.toggle(),
    s: () => player.changeSpeed(),
    Enter: () => (item?.level != null ? view.openLevel(item.level) : !view.model.ties && view.openDefinition()),
    l: () => view.plates.focusFirst(),
    "/": () => view.graph.finder.input.focus(),
    "[": () => view.explorer.turnSample(-1),
    "]": () => view.explorer.turnSample(1),
    Escape: () => (player.views.some((each) => each.selected) ? view.select(null) : view.goBack()),
    c: () => walk(view, 1, 0),
    "+": zoom(1.25),
    "=": zoom(1.25),
    "-": zoom(0.8),
    0: cameras((camera) => camera.fit()),
  };
}

// Up and down do in the close-up what pointing does.
/** @type {(view: View, by: number) => void} */
function shiftFocus(view, by) {
  if (!view.closeUp.focus) return;
  const { tensor, cell } = view.closeUp.focus;
  const count = cellCount(view.near.tensors[tensor]);
  const next = { tensor, cell: (cell + by + count) % count };
  for (const each of view.player.views) each.closeUp.point(twinCell(view, next, each));
}

export function onKey(player, event) {
  if (!isOurKey(event) || event.target.matches("[type=search], select")) return;
  const presses = event.target.matches("button, summary") && [" ", "Enter"].includes(event.key);
  const action = actions(player, event.shiftKey)[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (presses || !action) return;
  event.preventDefault();
  action();
}
