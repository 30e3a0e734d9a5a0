// What the course adds to JupyterLite: every change is saved, and one click downloads the work.

import { zip } from "./zip.js";

const STATE = ".tinygrad-lab";
const WHOLE = { content: true };
const PAUSE_MS = 250; // in typing, before a save
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

while (!window.jupyterapp) await sleep(50);
const app = window.jupyterapp;
const { contents } = app.serviceManager;

const bar = document.createElement("div");
bar.className = "tl-work";
bar.innerHTML = `<span role="status"></span><a href="../index.html">All lessons</a>
  <button type="button">Download my work</button>`;

function say(words, isAlarm = false) {
  bar.firstChild.textContent = bar.firstChild.title = words;
  bar.classList.toggle("tl-alarm", isAlarm);
}

// The checker's files follow the site, so that an instructor's edits reach every learner.
async function putCheckerFiles() {
  const files = await (await fetch("checker.json", { cache: "no-cache" })).json();
  for (const [path, content] of Object.entries(files)) {
    for (const { index } of path.matchAll(/\//g)) {
      const folder = path.slice(0, index);
      await contents.get(folder, { content: false }).catch(() => makeFolder(folder));
    }
    await contents.save(path, { type: "file", format: "text", content });
  }
}

async function makeFolder(path) {
  const made = await contents.newUntitled({ type: "directory", path: path.replace(/\/?[^/]+$/, "") });
  await contents.rename(made.path, path);
}

const openDocuments = () =>
  [...app.shell.widgets("main")].map((widget) => widget.context).filter((context) => context?.isReady);

// Tabs share one storage. Each tells the others what it has saved, so that none goes on from an old copy.
const otherTabs = new BroadcastChannel(`tinygrad-lab ${new URL(".", location.href).pathname}`);
otherTabs.onmessage = ({ data: path }) => {
  const context = openDocuments().find((open) => open.path === path);
  if (context && !context.model.dirty) context.revert();
};

let saving = Promise.resolve(); // one at a time: two at once look like a conflict
function saveAll() {
  saving = saving.then(async () => {
    try {
      for (const context of openDocuments().filter(({ model }) => model.dirty)) {
        await context.save();
        otherTabs.postMessage(context.path);
      }
      say("Saved in this browser");
    } catch (error) {
      say(`Not saved (${error.message}). Download your work now.`, true);
    }
  });
  return saving;
}

const watched = new WeakSet();
let pause = 0;
function saveEveryChange(widget) {
  const model = widget?.context?.model;
  if (!model || watched.has(model)) return;
  watched.add(model);
  model.contentChanged.connect(() => {
    say("Saving…");
    clearTimeout(pause);
    pause = setTimeout(saveAll, PAUSE_MS);
  });
}

// Without its outputs, a term's work stays far below what a grader or a learning platform takes.
function notebookText(notebook) {
  const bare = (cell) => (cell.cell_type === "code" ? { ...cell, outputs: [], execution_count: null } : cell);
  return JSON.stringify({ ...notebook, cells: notebook.cells.map(bare) }, null, 1);
}

// A change that could not be saved is read from the screen. Otherwise storage has the newest, from any tab.
async function textOf(path) {
  const model = openDocuments().find((context) => context.path === path && context.model.dirty)?.model;
  if (path.endsWith(".ipynb")) return notebookText(model?.toJSON() ?? (await contents.get(path, WHOLE)).content);
  return model?.toString() ?? (await contents.get(path, { ...WHOLE, type: "file", format: "text" })).content;
}

async function* workIn(folder) {
  for (const { path, type } of (await contents.get(folder, WHOLE)).content) {
    if (type === "directory") yield* workIn(path);
    else if (/\.(ipynb|py)$/.test(path) || path.startsWith(`${STATE}/`)) yield [path, await textOf(path)];
  }
}

async function download() {
  try {
    const files = [];
    for await (const file of workIn("")) files.push(file);
    const link = document.createElement("a");
    Object.assign(link, { href: URL.createObjectURL(zip(files)), download: "my-course.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    say(`No download (${error.message}). Use File > Download on each notebook.`, true);
  }
}

// JupyterLab reopens the last visit's notebooks, and each would start a whole Python. A link opens only its own.
function closeOtherLessons() {
  const linked = new URL(performance.getEntriesByType("navigation")[0].name).searchParams.get("path");
  for (const widget of [...app.shell.widgets("main")]) {
    if (linked && widget.sessionContext && widget.context?.path !== linked) widget.dispose();
  }
}

// A handout lacks most lessons, and JupyterLab would ignore a link to one without a word.
function followLink(event) {
  const files = new URL("../files/", location.href).href;
  const href = event.target.closest(".jp-RenderedMarkdown a")?.href;
  if (!href?.startsWith(files) || !href.endsWith(".ipynb")) return;
  event.preventDefault();
  event.stopPropagation();
  const path = decodeURIComponent(href.slice(files.length));
  contents.get(path, { content: false }).then(
    () => app.commands.execute("docmanager:open", { path }),
    () => say(`${path.split("/").pop()} is not part of this site.`, true),
  );
}

// On a phone, the list of files would leave the lesson no width.
function makeRoom() {
  if (narrow.matches) app.shell.collapseLeft();
}

// A player asks its kernel for the cells that its trace lacks. In a page, only the notebook can reach a kernel.
window.tinygradLabComm = (target) => app.shell.currentWidget?.sessionContext?.session?.kernel?.createComm(target);

await app.serviceManager.ready;
const checkerIsReady = putCheckerFiles().catch((error) => say(`Storage failed (${error.message}).`, true));
await app.restored;
closeOtherLessons();
const narrow = matchMedia("(max-width: 760px)");
narrow.addEventListener("change", makeRoom);
makeRoom();
app.shell.currentChanged.connect((_, { newValue }) => saveEveryChange(newValue));
for (const widget of app.shell.widgets("main")) saveEveryChange(widget);
document.addEventListener("visibilitychange", saveAll);
document.addEventListener("click", followLink, { capture: true });
await checkerIsReady;
bar.querySelector("button").addEventListener("click", download);
bar.querySelector("a").addEventListener("click", async (event) => {
  event.preventDefault();
  await saveAll();
  location.assign(event.target.href);
});
document.body.append(bar);
