"""Reading people's text files, and reading and writing our own."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from tinygrad_lab._writing import write_whole
from tinygrad_lab.grading.errors import GradingError

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³])(?=\.|$)", re.IGNORECASE)


def not_reserved(name: str) -> str:
    """On Windows `aux` is a device, in any folder, and so is `aux.txt`. `aux_.txt` is a file."""
    return f"{found[0]}_{name[found.end() :]}" if (found := _DEVICE.match(name)) else name


def as_disks_compare(name: str) -> str:
    """Windows and macOS ignore a file name's case, and macOS also how its letters are composed."""
    return unicodedata.normalize("NFD", name).upper().casefold()


def decode(content: bytes) -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 with its mark, or Windows-1252."""
    return text_and_encoding(content)[0]


def text_and_encoding(content: bytes) -> tuple[str, str]:
    from bs4 import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text.encode(errors="replace"))


def read_versioned(path: Path, newest: int, if_damaged: str) -> dict[str, Any]:
    """One of our JSON files, whose `format` is at most `newest`."""
    try:
        content = json.loads(path.read_text("utf-8"))
        is_newer = content["format"] > newest
    except (ValueError, KeyError, TypeError):
        raise GradingError(f"{path} is damaged. {if_damaged}") from None
    if is_newer:
        raise GradingError(
            f"{path} has format {content['format']}, and this tinygrad-lab reads up to {newest}. "
            "Upgrade tinygrad-lab; nothing was changed."
        )
    return content
