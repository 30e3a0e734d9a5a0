"""The slow tests build real sites. The first build fetches Pyodide and the browser's packages."""

import pytest

from tests.grading.helpers import run


@pytest.fixture(scope="session")
def build():
    pytest.importorskip("jupyterlite_core", reason="needs JupyterLite: install the `site` extra")

    def build(out, *options):
        done = run("site", out, *options)
        assert done.code == 0, done.err
        return out

    return build
