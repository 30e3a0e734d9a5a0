// Asking Python for what a trace does not hold. A link is a function from a request to a promise of the reply.

const TARGET = "tinygrad_lab.viz";
const IDLE_MS = 30_000;
const lines = new Map(); // by kernel

// Plain HTML output has no channel to its kernel, so this opens one through the notebook's own server.
function connect(kernel, config) {
  const base = config.wsUrl || `${location.origin.replace(/^http/, "ws")}${config.baseUrl}`;
  const session = Math.random().toString(36).slice(2);
  const socket = new WebSocket(`${base.replace(/\/$/, "")}/api/kernels/${kernel}/channels?session_id=${session}`);
  const ready = new Promise((resolve) => socket.addEventListener("open", resolve));
  const line = { socket, session, ready, waiting: new Map(), count: 0, timer: 0 };
  socket.addEventListener("message", ({ data }) => {
    const { header, content } = typeof data === "string" ? JSON.parse(data) : {};
    if (!["comm_msg", "comm_close"].includes(header?.msg_type)) return;
    line.waiting.get(content.comm_id)?.(content.data?.reply);
    line.waiting.delete(content.comm_id);
    clearTimeout(line.timer);
    line.timer = setTimeout(() => line.waiting.size || socket.close(), IDLE_MS);
  });
  socket.addEventListener("close", () => {
    lines.delete(kernel);
    for (const settle of line.waiting.values()) settle(undefined);
  });
  return line;
}

// On the course's own site the kernel is in the page, and the site's script opens comms to it.
/** @type {(view: string) => Link | null} */
function pageLink(view) {
  const open = /** @type {any} */ (globalThis).tinygradLabComm;
  if (!open) return null;
  return (request) =>
    new Promise((resolve) => {
      const comm = open(TARGET);
      if (!comm) return resolve(undefined);
      comm.onMsg = ({ content }) => resolve(content.data.reply);
      comm.onClose = () => resolve(undefined);
      comm.open({ view, request });
    });
}

// `address` is "kernel/view". Outside a Jupyter page there is no link.
/** @type {(address: string | null) => Link | null} */
export function notebookLink(address) {
  const config = document.getElementById("jupyter-config-data");
  if (!config || !address || !/^[\w-]+\/\w+$/.test(address)) return null;
  const [kernel, view] = address.split("/");
  if (kernel === "page") return pageLink(view);
  return (request) =>
    new Promise((resolve) => {
      if (!lines.has(kernel)) lines.set(kernel, connect(kernel, JSON.parse(config.textContent)));
      const line = lines.get(kernel);
      const id = `${line.session}-${line.count++}`;
      const header = { msg_id: id, msg_type: "comm_open", session: line.session, username: "", version: "5.3" };
      const content = { comm_id: id, target_name: TARGET, data: { view, request } };
      line.waiting.set(id, resolve);
      const message = { channel: "shell", header: { ...header, date: new Date().toISOString() }, content };
      line.ready.then(() => line.socket.send(JSON.stringify({ ...message, parent_header: {}, metadata: {} })));
    });
}

/** @type {(model: any) => Link} */
export function widgetLink(model) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, reply }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  });
  return (request) =>
    new Promise((resolve) => {
      const id = Math.random();
      waiting.set(id, resolve);
      model.send({ id, request });
    });
}
