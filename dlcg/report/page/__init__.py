"""The boards as one web page, which asks for no other file and can be read without its script."""

import base64
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pygments
from markupsafe import Markup, escape
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from dlcg.contest.overall import POINTS_FOR_A_RECORD
from dlcg.contest.rules import UNIT_WORDS
from dlcg.contest.standings import Board
from dlcg.contest.times import in_words
from dlcg.report.board import Showing
from dlcg.report.page.chapter import Chapter
from dlcg.report.page.plots import length_against_accuracy, loss_chart
from dlcg.text import for_terminal

# Pygments takes quadratic time on some texts, so a long source is shown plain.
_HIGHLIGHTED_CHARS = 5_000
_LEXER = PythonLexer(stripnl=False)
_FORMATTER: HtmlFormatter[str] = HtmlFormatter(nowrap=True)


def render(boards: Sequence[Board], showing: Showing) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "line": for_terminal,
        "highlighted": _highlighted,
        "in_words": in_words,
        "loss_chart": loss_chart,
        "plot": length_against_accuracy,
        "number": "{:,}".format,
        "percent": "{:.2f}%".format,
        "points": lambda points: f"{float(points):,.2f}",
        "tier": "{:g}%".format,
    }
    environment.globals |= {"words": UNIT_WORDS, "points_for_a_record": POINTS_FOR_A_RECORD}
    script = Path(__file__).with_name("script.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        chapters=[Chapter(each, showing.unit(each), showing.every_entry) for each in boards],
        repository=_repository(),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _repository() -> str | None:
    """Where to send a pull request, when GitHub Actions builds the page."""
    server, name = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{name}" if server and name else None


def _highlighted(source: str) -> Markup:
    if len(source) > _HIGHLIGHTED_CHARS:
        return escape(source)
    html = pygments.highlight(source, _LEXER, _FORMATTER).removesuffix("\n")
    # Golf has no spaces to wrap at.
    return Markup(html.replace(",", ",<wbr>"))
