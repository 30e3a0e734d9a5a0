"""A tile's letters as an image in SVG."""

import base64
import functools
import io
import string

from PIL import Image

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
    colours, file = palette(part), io.BytesIO()
    numbers = letters.encode().translate(
        bytes.maketrans("".join(colours).encode(), bytes(range(len(colours))))
    )
    image = Image.frombytes("P", (columns, len(letters) // columns), numbers)
    image.putpalette(b"".join(colours.values()), "RGBA")
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
