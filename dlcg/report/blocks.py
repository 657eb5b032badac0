"""Text that shows itself in a terminal and in a notebook, in both of which it stays text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

import click

from dlcg.text import for_terminal, table


@dataclass(frozen=True)
class Heading:
    before: str
    verdict: str
    good: bool
    after: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Sequence[int] = ()


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]


Block = str | Heading | Table | Code


def as_text(blocks: Iterable[Block], colour: bool = False) -> str:
    """Whatever follows a heading is indented."""
    lines, indent = [], ""
    for block in blocks:
        if isinstance(block, Heading):
            verdict = for_terminal(block.verdict)
            if colour:
                verdict = click.style(verdict, fg="green" if block.good else "red", bold=True)
            lines.append(f"{for_terminal(block.before)}{verdict}{for_terminal(block.after)}")
            indent = "  "
        else:
            lines += [f"{indent}{line}".rstrip() for line in _lines(block)]
    return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n")


def _lines(block: str | Table | Code) -> Iterator[str]:
    match block:
        case Table(header, rows, right):
            yield from ("", *table(header, rows, right), "")
        case Code(lines):
            yield from (f"  {for_terminal(line)}" for line in lines)
        case _:
            yield for_terminal(block)


def as_html(blocks: Iterable[Block]) -> str:
    # Jupyter would typeset whatever lies between two dollar signs.
    inside = "".join(map(_element, blocks))
    return f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'


def _element(block: Block) -> str:
    match block:
        case Heading(before, verdict, good, after):
            strong = f'<b style="color:{"#1a9960" if good else "#d9453d"}">{_safe(verdict)}</b>'
            return f'<p style="font-size:1.1em">{_safe(before)}{strong}{_safe(after)}</p>'
        case Table(header, rows, right):
            body = "".join(_row("td", row, right) for row in rows)
            head = _row("th", header, right)
            return (
                f'<table style="margin-left:0"><thead>{head}</thead><tbody>{body}</tbody></table>'
            )
        case Code(lines):
            return "<pre>{}</pre>".format("\n".join(map(_safe, lines)))
        case _:
            return f'<p style="margin:.3em 0">{_safe(block)}</p>'


def _row(tag: str, cells: Sequence[str], right: Sequence[int]) -> str:
    aligned = (
        f'<{tag} style="text-align:{"right" if number in right else "left"}">{_safe(cell)}</{tag}>'
        for number, cell in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"


def _safe(text: str) -> str:
    return escape(for_terminal(text))
