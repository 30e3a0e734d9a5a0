import pytest

from tinygrad_lab.viz.trace import graphs


@pytest.fixture
def rough_layout(monkeypatch):
    """For tests of the numbers alone: starting Graphviz would take most of their time."""

    def in_a_row(sketches):
        return [
            {
                "w": 100,
                "h": 100,
                "corners": [(0, 0)] * len(sketch.sizes),
                "paths": ["M0,0"] * len(sketch.edges),
            }
            for sketch in sketches
        ]

    monkeypatch.setattr(graphs, "lay_out", in_a_row)
