from tests.viz.conftest import rough_layout  # noqa: F401
