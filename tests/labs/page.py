"""Read a lab as a reader of the saved notebook would, and type in its boxes."""

import html
import re


def controls(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from controls(child)


def control(lab, label):
    (found,) = [w for w in controls(lab.widget) if getattr(w, "description", None) == label]
    return found


def still(lab):
    return re.sub(r"<style>.*?</style>|<script.*?</script>", "", lab._saved.bundle()["text/html"], flags=re.S)


def words(lab):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", still(lab))).split())


def cells(lab, name):
    table = re.search(rf'data-name="{re.escape(name)}">(.*?)</table>', still(lab))[1]
    return " ".join(re.findall(r"<td[^>]*>(.*?)</td>", table))
