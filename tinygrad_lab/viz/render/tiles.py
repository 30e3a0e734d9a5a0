"""A tile's letters as an image in SVG."""

import base64
import functools
import string
import struct
import zlib
from collections.abc import Collection

_HUES = {"value": ("3b7cf0", "9455ff"), "grad": ("f06a1d", "12a39a")}  # positive, negative


@functools.cache
def palette(part: str) -> dict[str, bytes]:
    """Red, green, blue and opacity, by letter."""
    colours = {"0": bytes(4), "!": bytes.fromhex("f0248cff"), "~": bytes.fromhex("8794a65a")}
    for hue, letters in zip(_HUES[part], (string.ascii_lowercase, string.ascii_uppercase)):
        colours |= {
            letter: bytes([*bytes.fromhex(hue), 21 + 26 * k]) for k, letter in enumerate(letters[:9], 1)
        }
    return colours


def image_url(letters: str, columns: int, part: str) -> str:
    colours = palette(part)
    numbers = letters.encode().translate(
        bytes.maketrans("".join(colours).encode(), bytes(range(len(colours))))
    )
    return png_url(numbers, columns, colours.values())


def png_url(numbers: bytes, columns: int, colours: Collection[bytes]) -> str:
    """A PNG whose pixels are numbers into `colours`. Written here, so that a browser needs no Pillow."""
    rows = [b"\0" + numbers[start : start + columns] for start in range(0, len(numbers), columns)]
    chunks = [
        b"IHDR"
        + struct.pack(">IIBBBBB", columns, len(rows), 8, 3, 0, 0, 0),  # 8 bits a pixel, with a palette
        b"PLTE" + b"".join(colour[:3] for colour in colours),
        b"tRNS" + bytes(colour[3] for colour in colours),
        b"IDAT" + zlib.compress(b"".join(rows)),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).decode()
