"""One built site serves the slow tests. The first build fetches Pyodide and the browser's packages."""

import pytest

from tests.browser.conftest import browser  # noqa: F401
from tests.grading.helpers import run


@pytest.fixture(scope="session")
def build():
    pytest.importorskip("jupyterlite_core", reason="needs JupyterLite: install the `site` extra")

    def build(out, *options):
        done = run("site", out, *options)
        assert done.code == 0, done.err
        return out

    return build


@pytest.fixture(scope="session")
def site(build, tmp_path_factory):
    out = tmp_path_factory.mktemp("host") / "autumn term" / "course"
    return build(out, "--url", "https://github.com/owner/repo/tree/pages/course")
