"""Putting things into words, and keeping users' text as text wherever it is shown."""

import re
from collections.abc import Collection, Iterable, Sequence

lazy from rich.cells import cell_len

# One long name must not push every other row off the screen.
_WIDEST_PADDING = 60


def for_terminal(text: str) -> str:
    """One line that can neither move the cursor nor, in a CI log, be a workflow command."""
    return _printable(re.sub(r"(?<=#)#(?=\[)|^\s*:(?=:)", lambda mark: f"{mark[0]} ", text))


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> list[str]:
    """Aligned lines, the header first. The columns numbered in `right` are right-aligned."""
    columns = []
    for number, column in enumerate(zip(header, *rows, strict=True)):
        cells = [(cell, width(cell)) for cell in map(for_terminal, column)]
        widest = min(max(wide for _, wide in cells), _WIDEST_PADDING)
        align = str.rjust if number in right else str.ljust
        columns.append([align(cell, widest - wide + len(cell)) for cell, wide in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return cell_len(text)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def counted(number: float, noun: str) -> str:
    return f"{number:,g} {noun}{'' if number == 1 else 's'}"


def for_markdown(text: str) -> str:
    """One line of inline code, safe in a table too.

    Backslashes would not do: GitHub finds mentions, references and emoji after it has removed
    them, everywhere but in code. A bar goes between two spans, where `\\|` means the same inside
    a table and outside one.
    """
    return "\\|".join(map(_code_span, _printable(text).split("|")))


def _code_span(text: str) -> str:
    if not text.strip():
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already: pass users' text through `for_markdown` first."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def for_spreadsheet(text: str) -> str:
    """One line, with an apostrophe before anything that a spreadsheet would run as a formula."""
    # Where the separator is a semicolon, a cell starts after one too.
    return re.sub(r"""(^|;)(?=[ "]*[-+=@\uff0b\uff0d\uff1d\uff20])""", r"\1'", _printable(text))
