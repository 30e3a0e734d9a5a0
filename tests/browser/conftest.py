"""One JupyterLab server, one Chromium and one Lab tab serve all the browser tests."""

import pytest

from tests.browser import harness


@pytest.fixture(scope="session")
def _tab(browser, tmp_path_factory):
    with harness.serve(tmp_path_factory.mktemp("jupyter")) as (url, root):
        yield harness.Lab(browser, url, root)


@pytest.fixture
def lab(_tab):
    """JupyterLab. The test fails if the page throws."""
    _tab.errors.clear()
    yield _tab
    _tab.close()
    assert _tab.errors == []


@pytest.fixture
def open_view(browser, tmp_path):
    """Save a view as HTML and open it with no network. Gives its first Player; the page is `.root.page`."""
    contexts, errors = [], []

    def open_view(view, width=960, before=lambda page: None, **options):
        contexts.append(
            browser.new_context(offline=True, viewport={"width": width, "height": 900}, **options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(view.save(tmp_path / f"view{len(contexts)}.html").as_uri())
        before(page)
        return harness.Player(page.locator(".player").first)

    yield open_view
    for context in contexts:
        context.close()
    assert errors == []
