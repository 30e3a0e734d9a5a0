// Run cells in a built site's own kernel, under Node: `node kernel.mjs SITE WORKSPACE`.
// Each line of input is a cell's code, as JSON, and gets one line with its outputs.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [site, workspace] = process.argv.slice(2);
const config = JSON.parse(readFileSync(join(site, "jupyter-lite.json"), "utf8"))["jupyter-config-data"];
const { pyodideUrl, loadPyodideOptions } = config.litePluginSettings["@jupyterlite/pyodide-kernel-extension:kernel"];
globalThis.fetch = (url) => Promise.reject(new Error(`A lesson must not need the network: ${url}`));
const { loadPyodide } = await import(pathToFileURL(join(site, pyodideUrl)));
const pyodide = await loadPyodide({ ...loadPyodideOptions, stdin: () => null, stdout: console.error });
pyodide.mountNodeFS("/drive", workspace);

const run = pyodide.runPython(`
import json, os, pyodide_kernel
os.chdir("/drive/notebooks")
shell, outputs = pyodide_kernel.ipython_shell, []
shell.send_comm = lambda *message: None
shell.kernel._parent_header = {"header": {"msg_id": "any"}}
shell.display_pub.display_data_callback = lambda data, *_: outputs.append({"data": data})
shell.display_pub.update_display_data_callback = shell.display_pub.display_data_callback
shell.displayhook.publish_execution_result = lambda _, data, __: outputs.append({"data": data})

def write(name, text):
    if not outputs or outputs[-1].get("name") != name:
        outputs.append({"name": name, "text": ""})
    outputs[-1]["text"] += text

for stream in (pyodide_kernel.stdout_stream, pyodide_kernel.stderr_stream):
    stream.publish_stream_callback = write

async def run(code):
    outputs.clear()
    reply = await shell.kernel.run(code)
    return json.dumps(outputs + [reply] * (reply["status"] == "error"))
run`);

for await (const line of createInterface(process.stdin)) console.log(await run(JSON.parse(line)));
process.exit(0); // a lab may still have a timer waiting
