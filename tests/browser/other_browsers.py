"""Firefox and WebKit as their makers ship them, through Selenium. Playwright drives only its own builds."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.support.wait import WebDriverWait

NAME = os.environ.get("FRONT_END_BROWSER", "firefox")
PATIENCE = 120  # seconds

# Every match of a selector, in the page and in its players.
FIND = """const find = (selector) => [document, ...[...document.querySelectorAll("*")].flatMap(
    (node) => node.shadowRoot ?? [])].flatMap((root) => [...root.querySelectorAll(selector)])
    .filter((node) => node.getClientRects().length);"""
# What our scripts throw, and each file that they offer. WebKit's driver cannot answer a download's dialog.
LISTEN = """window.thrown = [];
    const note = (error) => /\\/static\\//.test(error?.stack) || thrown.push(`${error}\\n${error?.stack}`);
    addEventListener("error", (event) => event.error && note(event.error));
    addEventListener("unhandledrejection", (event) => note(event.reason));
    if (arguments[0]) HTMLAnchorElement.prototype.click = async function () {
        const bytes = new Uint8Array(await (await fetch(this.href)).arrayBuffer());
        window.offered = { ...window.offered, [this.download]: [...bytes] };
    };"""


def missing():
    """The programs that the chosen browser needs, and that are not on PATH."""
    needs = {"firefox": [("firefox-esr", "firefox"), ("geckodriver",)], "webkit": [("WebKitWebDriver",)]}
    return [names[-1] for names in needs[NAME] if not any(map(shutil.which, names))]


@contextmanager
def launch(downloads):
    if NAME == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        options.add_argument("--headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        driver = webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))
    else:
        service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"))
        driver = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)
    with driver:
        driver.set_window_size(1280, 1100)
        driver.set_script_timeout(PATIENCE)
        yield Tab(driver, downloads)


class Tab:
    """Clicks and keys are the browser's own events. Reading waits until the page agrees."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, url):
        self.driver.get(url)
        self.run(LISTEN, NAME == "webkit")

    def run(self, script, *arguments):
        return self.driver.execute_script(FIND + script, *arguments)

    def until(self, read, wanted=True):
        wait = WebDriverWait(self.driver, PATIENCE, 0.1, [StaleElementReferenceException])
        try:
            wait.until(lambda driver: read() == wanted)
        except TimeoutException:
            assert read() == wanted, f"The page has {read()!r}, not {wanted!r}."

    def texts(self, selector):
        return self.run("return find(arguments[0]).map((node) => node.textContent)", selector)

    def shows(self, selector, *texts):
        self.until(lambda: self.texts(selector), list(texts))

    def says(self, selector, words):
        self.until(lambda: words in " ".join(" ".join(self.texts(selector)).split()))

    def element(self, selector, text=""):
        script = """const node = find(arguments[0]).find((node) => node.textContent.includes(arguments[1]));
            node?.scrollIntoView({ block: "center" });
            return node;"""
        self.until(lambda: self.run(script, selector, text) is not None)
        return self.run(script, selector, text)

    def click(self, selector, text=""):
        """By its place on the screen, since WebKit's driver cannot find the middle of a group in an SVG."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", self.element(selector, text))
        chain = webdriver.ActionChains(self.driver, 0)
        chain.w3c_actions.pointer_action.move_to_location(
            box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        )
        chain.click().perform()

    def type(self, text):
        webdriver.ActionChains(self.driver, 0).send_keys(text).perform()

    def press(self, chord):
        """A key or a chord, such as "Home" or "Control+s"."""
        keys = [getattr(webdriver.Keys, name.upper(), name) for name in chord.split("+")]
        chain = webdriver.ActionChains(self.driver, 0)
        for key in keys:
            chain.key_down(key)
        for key in reversed(keys):
            chain.key_up(key)
        chain.perform()

    def downloaded(self, name):
        if NAME == "webkit":
            self.until(lambda: self.run("return arguments[0] in (window.offered ?? {})", name))
            return bytes(self.run("return offered[arguments[0]]", name))
        path = self.downloads / name
        self.until(lambda: path.exists() and path.stat().st_size > 0 and not [*path.parent.glob("*.part")])
        content = path.read_bytes()
        path.unlink()
        return content
