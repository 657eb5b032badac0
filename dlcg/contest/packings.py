"""Ways to spell a text in fewer characters or bytes, each as an entry that runs the text."""

import itertools
import math
import zlib
from collections.abc import Iterator
from contextlib import suppress

# Coprime, above the 95 printable characters, and with a product below the last code point.
_MODULI = b"efg"
_SPACE = ord(" ")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\0": "\\x00"}


def packings(text: str) -> Iterator[str]:
    """Candidates only: one that joins lines may mean something else."""
    for spelling in dict.fromkeys((text, text.replace("\n", ";"))):
        yield from _two_to_a_character(spelling)
        yield from _three_to_a_character(spelling)
        yield from _deflated(spelling)


def _two_to_a_character(text: str) -> Iterator[str]:
    content = text.encode()
    for padded in (content, content + b" "):
        with suppress(UnicodeDecodeError):
            yield f"exec(bytes({_literal(padded.decode('utf-16-le'))},'u16')[2:])"


def _three_to_a_character(text: str) -> Iterator[str]:
    """By the Chinese remainder theorem, one number leaves any three remainders."""
    if not (text.isascii() and text.isprintable()):
        return
    remainders = [ord(char) - _SPACE for char in text + " " * (-len(text) % 3)]
    product = math.prod(_MODULI)
    # Each order gives other code points, and a surrogate costs an escape.
    for moduli in itertools.permutations(_MODULI):
        units = [product // each * pow(product // each, -1, each) for each in moduli]
        wide = "".join(
            chr(sum(map(int.__mul__, units, remainders[start : start + 3], strict=False)) % product)
            for start in range(0, len(remainders), 3)
        )
        yield f"exec(bytes(ord(c)%i+{_SPACE}for c in{_literal(wide)}for i in {bytes(moduli)!r}))"


def _deflated(text: str) -> Iterator[str]:
    """In Latin-1, where every byte of the stream is one byte of the file."""
    for strategy in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY):
        stream = zlib.compressobj(9, wbits=-9, strategy=strategy)
        wide = _literal((stream.compress(text.encode()) + stream.flush()).decode("latin-1"))
        yield f"#coding:l1\nimport zlib;exec(zlib.decompress(bytes({wide},'l1'),-9))"


def _literal(text: str) -> str:
    """The shortest that a file can hold. `repr` would escape everything unprintable."""
    body = "".join(
        ascii(char)[1:-1] if "\ud800" <= char <= "\udfff" else _ESCAPES.get(char, char)
        for char in text
    )
    quote = min("'\"", key=body.count)
    return quote + body.replace(quote, f"\\{quote}") + quote
