// What several views share: one row of steps, and the cells that stand for each other.

// Each shared step lists every view's own step, and the views that move to reach it. Forward goes with
// forward and backward with backward, so a view with fewer ops waits at the end of each pass.
/** @type {(views: View[]) => {phase: string, own: number[], moving: View[]}[]} */
export function sharedSteps(views) {
  const count = (phase) => views.map((view) => view.steps.filter((at) => at.phase === phase).length);
  const [forward, backward] = [count("forward"), count("backward")];
  const pass = (phase, lengths, before) =>
    Array.from({ length: Math.max(...lengths) }, (_, k) => ({
      phase,
      own: lengths.map((length, v) => before[v] + Math.min(k + 1, length)),
      moving: views.filter((_, v) => k < lengths[v]),
    }));
  const start = { phase: "start", own: views.map(() => 0), moving: [] };
  return [start, ...pass("forward", forward, start.own), ...pass("backward", backward, forward)];
}

// A cell of one view in another: the same index, in the tensor of the same name and shape. Where the two
// programs differ only in their names, a tensor's place stands for its name.
/** @type {(view: View, cell: Cell | null, other: View) => Cell | null} */
export function twinCell(view, cell, other) {
  if (!cell || view === other) return cell;
  const [mine, theirs] = [view.near.tensors, other.near.tensors];
  const own = mine[cell.tensor];
  const form = ({ shape, window, grid }) => JSON.stringify([shape, window, grid?.count]);
  const namesakes = (tensors) => tensors.filter(({ name }) => name === own.name);
  const alike = mine.length === theirs.length && mine.every((tensor, id) => form(tensor) === form(theirs[id]));
  const twin = namesakes(theirs)[namesakes(mine).indexOf(own)] ?? (alike ? theirs[own.id] : null);
  return twin && form(twin) === form(own) ? { tensor: twin.id, cell: cell.cell } : null;
}
