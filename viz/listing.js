// A program's equations with what one pass did to them, and the lines of the generated source.

import { html, refill } from "./dom.js";

const FITS = 18; // lines. A longer listing folds what a pass left alone
const LINE = 19; // pixels
const SIGNS = { stayed: "", went: "−", came: "+" };

const many = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const gap = (count) => count > 0 && html("div", { class: "gap" }, `${many(count, "line")} left out`);
const hueOf = ({ reason }) =>
  reason.startsWith("fused") ? "fused" : reason.startsWith("the same as") ? "shared" : "removed";

// Scroll one pane, and never the page around it.
export function reveal(pane, node) {
  if (!node) return;
  const top = node.offsetTop - pane.scrollTop;
  if (top < 0 || top + node.offsetHeight > pane.clientHeight)
    pane.scrollTop = node.offsetTop - LINE * Math.floor(pane.clientHeight / 3 / LINE);
}

// A line may wrap after a bracket, and a long name between its words.
const breakable = (text) =>
  text.split(/(?<=\((?=\w{12})|\w{20}_(?=\w{4}))/).map((part, k) => [k > 0 && html("wbr"), part]);

// A large model's signature names hundreds of inputs, so each of its further lines gets one row alone.
const kindOf = (text) => (/^ *#/.test(text) ? "comment" : /^ {9}/.test(text) ? "more" : "");

export function sourceLines({ source, renamings }) {
  return source.map(([number, text], k) => [
    gap(number - 1 - (source[k - 1]?.[0] ?? 0)),
    html(
      "div",
      { class: `line ${kindOf(text)}`, "data-line": number },
      html("code", { title: kindOf(text) === "more" && text.trim() }, breakable(text)),
      renamings[number] && html("span", {}, `holds ${renamings[number]}`),
    ),
  ]);
}

// Which rows to fold: those far from a change, but not so many that the pane is left empty.
function foldedOf(rows) {
  const far = rows.map((row) => (row.fate === "stayed" ? Infinity : 0));
  if (!far.includes(0)) return rows.map(() => false);
  for (let k = 1; k < far.length; k++) far[k] = Math.min(far[k], far[k - 1] + 1);
  for (let k = far.length - 2; k >= 0; k--) far[k] = Math.min(far[k], far[k + 1] + 1);
  const reach = Math.max(1, far.toSorted((a, b) => a - b)[FITS - 1] ?? Infinity);
  return rows.map((row, k) => far[k] > reach && !row.rewired.length);
}

export function equation(row) {
  const operand = (name, k) => [k > 0 && ", ", row.rewired.includes(k) ? html("mark", {}, name) : breakable(name)];
  return html(
    "code",
    {},
    row.results && `${row.results} = `,
    html("b", {}, row.op),
    "(",
    row.operands.map(operand),
    ")",
  );
}

export function legend(keys) {
  return html(
    "span",
    { class: "keys" },
    keys.map(([hue, words]) => html("span", { class: hue }, html("i"), words)),
  );
}

export class Listing {
  chosen = -1;

  constructor(step, player) {
    this.step = step;
    this.player = player;
    const { rows } = step;
    const changed = rows.filter((row) => row.fate !== "stayed");
    this.folded = foldedOf(rows);
    const hues = changed.length ? changed.map(hueOf) : rows.map((row) => row.phase);
    const keys = [...new Set(hues)].map((hue) => [hue, hue]);
    if (rows.some((row) => row.rewired.length)) keys.push(["rewired", "new operand"]);
    this.list = html("div", { class: "scroll" });
    this.nodes = [html("header", {}, html("b", {}, "Equations"), legend(keys)), this.list];
    this.draw();
  }

  // It opens at the first change, and so does the source.
  open() {
    const { rows } = this.step;
    const first = rows.findIndex((row) => row.fate !== "stayed");
    reveal(this.list, this.list.querySelector(".went, .came"));
    this.player.openSource(first < 0 ? null : rows.slice(first).find((row) => row.line)?.line);
  }

  draw() {
    const { rows, length } = this.step;
    const nodes = [];
    for (let k = 0, next = 0; k < rows.length; next = rows[k - 1].place + 1) {
      let end = k;
      while (this.folded[end] && rows[end].place - end === rows[k].place - k) end++;
      nodes.push(gap(rows[k].place - next), end - k > 2 ? this.fold(k, end) : this.row(k));
      k = end - k > 2 ? end : k + 1;
    }
    const none = !length && html("div", { class: "gap" }, "No equations");
    refill(this.list, nodes, gap(length - 1 - (rows.at(-1)?.place ?? -1)), none);
  }

  fold(from, to) {
    const onclick = () => {
      this.folded.fill(false, from, to);
      this.draw();
    };
    return html("button", { type: "button", class: "gap", onclick }, `${many(to - from, "equation")} unchanged`);
  }

  row(k) {
    const row = this.step.rows[k];
    const stayed = row.fate === "stayed";
    const onclick = () => {
      this.player.setPlaying(false);
      this.choose(k);
    };
    const classes = `row ${row.fate} ${stayed ? row.phase : hueOf(row)} ${k === this.chosen ? "on" : ""}`;
    return html(
      "div",
      { class: classes, "data-row": k, title: `${row.phase} ${row.type}`, onclick },
      html("i", {}, SIGNS[row.fate]),
      equation(row),
      html("span", {}, row.fate === "went" ? row.reason.replace("fused: ", "") : row.type),
    );
  }

  choose(k) {
    this.chosen = k;
    if (this.folded[k]) {
      this.folded[k] = false;
      this.draw();
    }
    const node = this.list.querySelector(`[data-row="${k}"]`);
    this.list.querySelector(".on")?.classList.remove("on");
    node?.classList.add("on");
    reveal(this.list, node);
    this.player.point([this.step.rows[k].line]);
  }

  move(by) {
    if (this.step.rows[this.chosen + by]) this.choose(this.chosen + by);
  }
}
