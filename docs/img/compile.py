"""Draws compile.png, a compiled step's buffers in JupyterLab: `python -m docs.img.compile`."""

import tempfile
from pathlib import Path

from tests.browser import harness

CELL = """
import tinygrad_lab as tl
from tinygrad_lab import nn, viz

net = nn.Sequential(
    nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
    nn.Linear(8 * 13 * 13, 64), nn.Tanh(), nn.Linear(64, 10),
)
optimizer = tl.optim.SGD(net.parameters(), lr=0.1)

@tl.compile
def step(x, y):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(net(x), y)
    loss.backward()
    optimizer.step()
    return loss.detach()

step(tl.randn(64, 1, 28, 28), tl.randint(10, (64,)))
viz.show(step)
"""

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        harness.launch() as browser,
        harness.serve(Path(home)) as (url, root),
    ):
        lab = harness.Lab(browser, url, root, width=1280)
        lab.run(CELL)
        player = lab.player()
        player.press("Last step")
        player.root.screenshot(path=Path(__file__).with_suffix(".png"))
        lab.close()
