"""Reading a CSV file whose rows are a label and pixels."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from dlcg.contest.rules import Data
from dlcg.datasets.own.arrays import Labelled, labelled
from dlcg.datasets.own.parts import Part, reading, require_room
from dlcg.datasets.progress import showing_progress
from dlcg.datasets.store import Array
from dlcg.errors import BadInput

_LABEL_NAMES = ("label", "labels", "class", "target", "category", "y")
_ROW_NUMBER_NAMES = ("", "unnamed: 0", "id", "index")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_OPENING_LINES, _LINES_AT_A_TIME = 30, 500

_Converters = dict[int | str, Callable[[str], int]]


class _Line(NamedTuple):
    number: int
    text: str


def read_table(part: Part, data: Data) -> Labelled:
    try:
        with reading(part.path):
            require_room(part, 0, part.path.stat().st_size)
            values, labels = _Table(part).read(data.label)
    except UnicodeDecodeError as error:
        raise BadInput(f'{part} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise BadInput(f"{part} is not a readable CSV file: {error}.") from error
    return labelled(part, values, labels, data)


class _Table:
    def __init__(self, part: Part) -> None:
        self._part, self._start, self._separator = part, 0, ","
        opening = list(islice(self._lines(), _OPENING_LINES))
        longest = max((line.text for line in opening), key=len, default="")
        # Between semicolons, commas are decimal marks, and as many.
        self._separator = max(",;\t", key=lambda c: longest.count(c) * (1 if c == "," else 2))
        if self._separator not in longest:
            raise BadInput(f"{part} has no rows of values between commas, semicolons or tabs.")
        widest = len(self._cells(longest))
        # Titles and notes may come before the table.
        first = next(
            line
            for line in self._lines()
            if 2 * len(cells := self._cells(line.text)) > widest or _count_numbers(cells[:3]) > 1
        )
        cells = self._cells(first.text)
        self._width = len(cells)
        self._header = [cell.casefold() for cell in cells] if _is_header(cells) else []
        self._start = first.number + bool(self._header)

    def read(self, label: str | None) -> tuple[Array, Array]:
        column = self._label_column(label)
        pixels = self._pixel_columns(column)
        labels: list[str] = []

        def keep_label(text: str) -> int:
            if not text.strip():
                raise ValueError
            labels.append(text.strip())
            return 0

        others: _Converters = dict.fromkeys(set(range(self._width)) - set(pixels), len)
        others[column] = keep_label
        blocks, done, lines = [], 0, self._lines()
        size = self._part.path.stat().st_size
        with showing_progress(f"Reading {self._part}", size) as show:
            while some := list(islice(lines, _LINES_AT_A_TIME)):
                blocks.append(self._block(some, column, pixels, others))
                require_room(self._part, len(labels))
                show(done := done + sum(len(line.text) for line in some))
            show(size)
        if not blocks:
            raise BadInput(f"{self._part} has a header, but no rows.")
        values = np.concatenate(blocks)
        # Bytes are taken as they are, so black and white as 0 and 1 must not pass for them.
        is_binary = values.dtype == np.uint8 and values.max(initial=0) <= 1
        return values.view(bool) if is_binary else values, np.array(labels)

    def _block(
        self,
        lines: list[_Line],
        label: int,
        pixels: list[int],
        others: _Converters,
    ) -> Array:
        try:
            values = np.loadtxt(
                [self._padded(line.text) for line in lines],
                np.float32,
                comments=None,
                delimiter=self._separator,
                converters=others,
                quotechar='"',
                ndmin=2,
            )
            if values.shape != (len(lines), self._width):
                raise ValueError("a quotation mark is never closed")
        except ValueError as error:
            faults = (self._fault(line, label, pixels) for line in lines)
            fault = next(filter(None, faults), f"{lines[0].number} or later: {error}")
            raise BadInput(f"{self._part}, line {fault}.") from error
        values = values[:, pixels]
        with np.errstate(invalid="ignore"):
            as_bytes = values.astype(np.uint8)
        return as_bytes if (as_bytes == values).all() else values

    def _padded(self, text: str) -> str:
        return text + self._separator * (self._width - 1 - text.count(self._separator))

    def _fault(self, line: _Line, label: int, pixels: list[int]) -> str | None:
        if len(cells := self._cells(line.text)) != self._width:
            return (
                f"{line.number}: it has {len(cells):,} cells, but the first row has {self._width:,}"
            )
        for column in pixels:
            if not _NUMBER.fullmatch(cell := cells[column]):
                return f"{line.number}, column {column + 1}: `{cell[:40]}` is not a pixel's value"
        return None if cells[label] else f"{line.number}: it has no label"

    def _pixel_columns(self, label: int) -> list[int]:
        """Where pixels are numbered, the numbers give their order and other columns go."""
        columns = [column for column in range(self._width) if column != label]
        if not self._header:
            return columns
        names = {c: self._header[c] for c in columns if self._header[c] not in _ROW_NUMBER_NAMES}
        numbered = {c: name for c, name in names.items() if re.search(r"\d", name)}
        if 2 * len(numbered) <= len(names):
            return list(names)
        if len({re.sub(r"\d+", "", name, count=1) for name in numbered.values()}) > 1:
            return list(numbered)
        return sorted(numbered, key=lambda column: int(re.findall(r"\d+", numbered[column])[0]))

    def _label_column(self, given: str | None) -> int:
        ends = {"first": 0, "last": self._width - 1}
        if given:
            columns = ends | {name: column for column, name in enumerate(self._header)}
            if (column := columns.get(given.casefold())) is None:
                raise BadInput(f"{self._part} has no column `{given}`, which `data.label` names.")
            return column
        names = {c: name for c, name in enumerate(self._header) if name not in _ROW_NUMBER_NAMES}
        found = [column for column, name in names.items() if name in _LABEL_NAMES]
        found = found or [column for column, name in names.items() if not re.search(r"\d", name)]
        if not found and len(names) == len(self._header):
            found = self._ends_like_labels()
        if len(found) != 1:
            raise BadInput(
                f"It is not plain which column of {self._part} holds the labels. "
                "Set `data.label` to its name, or to first or last."
            )
        return found[0]

    def _ends_like_labels(self) -> list[int]:
        seen: dict[int, set[str]] = {0: set(), self._width - 1: set()}
        for _, text in self._lines():
            seen[0].add(text.partition(self._separator)[0].strip(' "'))
            seen[self._width - 1].add(text.rpartition(self._separator)[2].strip(' "'))
        if named := [c for c, cells in seen.items() if _count_numbers(list(cells)) < len(cells)]:
            return named
        numbers = {column: set(map(float, cells)) for column, cells in seen.items()}
        whole = [c for c, each in numbers.items() if len(each) > 1 and not any(n % 1 for n in each)]
        return whole if len(whole) < 2 else [c for c in whole if not 127 < max(numbers[c]) <= 255]

    def _lines(self) -> Iterator[_Line]:
        with self._part.path.open(encoding="utf-8-sig") as file:
            for number, text in enumerate(file, 1):
                if number >= self._start and (text := text.rstrip(" \t\n,;")):
                    yield _Line(number, text.replace(",", ".") if self._separator == ";" else text)

    def _cells(self, text: str) -> list[str]:
        rows = csv.reader([text], delimiter=self._separator, skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_header(cells: list[str]) -> bool:
    """Columns that were given no names are numbered."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counting = list(map(str, range(len(numbers) + 1)))
    return 2 * len(numbers) < len(cells) or numbers in (counting[:-1], counting[1:])
