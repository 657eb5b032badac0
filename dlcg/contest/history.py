"""Every attempt made on this machine, with its source, in one SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct

from dlcg.contest.course import Course
from dlcg.contest.entry import Entry
from dlcg.contest.result import Result
from dlcg.contest.rules import Rules, Unit
from dlcg.errors import BadInput, JudgeFault
from dlcg.files import data_home

FORMAT = 1

How = Literal["judge", "watch", "runs", "sweep", "python", "replaced"]
"""`replaced` is a text that came from elsewhere, and was about to be overwritten."""

_BUSY_SECONDS = 60
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS rules (digest TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS attempts (
        number INTEGER PRIMARY KEY, time TEXT, how TEXT, course TEXT, entry TEXT, verdict TEXT,
        message TEXT, chars INTEGER, bytes INTEGER, accuracy REAL, assured REAL, seeds INTEGER,
        model TEXT, rules_digest TEXT, data_digest TEXT, source_digest TEXT, source TEXT,
        content BLOB
    );
    CREATE INDEX IF NOT EXISTS by_model ON attempts (model);
    CREATE INDEX IF NOT EXISTS by_source ON attempts (source_digest);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Attempt(Struct, frozen=True):
    number: int
    time: str
    how: How
    course: str
    entry: str
    verdict: str
    """A result's, or `dropped` by a sweep, or `unfinished`."""
    message: str
    chars: int
    bytes: int
    accuracy: float | None
    assured: float | None
    """The course's own score for it, or less where a close call was not settled."""
    seeds: int
    model: str | None
    rules_digest: str
    data_digest: str | None
    source_digest: str
    source: str


_COLUMNS = ", ".join(Attempt.__struct_fields__)


class History:
    def __init__(self) -> None:
        self.path = data_home() / "history.sqlite"

    def keep(
        self,
        course: Course,
        how: How,
        entry: Entry,
        result: Result,
        verdict: str | None = None,
        model: str | None = None,
    ) -> int:
        """The attempt's number."""
        accuracies = [run.accuracy for run in result.runs]
        attempt = Attempt(
            *(0, datetime.now(UTC).isoformat(timespec="seconds"), how, course.name, result.entry),
            *(verdict or result.verdict, result.message, result.chars, result.bytes),
            accuracy=result.accuracy,
            assured=course.rules.assured_accuracy(accuracies) if accuracies else None,
            seeds=len(accuracies),
            model=result.runs[0].blueprint_digest if result.runs else model,
            rules_digest=course.digest,
            data_digest=result.data_digest,
            source_digest=result.source_digest,
            source=result.source,
        )
        row = (None, *msgspec.structs.astuple(attempt)[1:], entry.content)
        with self._open(create=True) as database, database:
            rules = (course.digest, msgspec.json.encode(course.rules))
            database.execute("INSERT OR IGNORE INTO rules VALUES (?, ?)", rules)
            places = ", ".join("?" * len(row))
            return database.execute(f"INSERT INTO attempts VALUES ({places})", row).lastrowid or 0

    def attempts(self, course: str | None = None) -> list[Attempt]:
        """Oldest first."""
        return self._select("?1 IS NULL OR course = ?1 ORDER BY number", course)

    def content_of(self, number: int) -> bytes:
        """An attempt's file, in the encoding that it had."""
        with self._open() as database:
            query = "SELECT content FROM attempts WHERE number = ?"
            row = database.execute(query, (min(number, 2**62),)).fetchone()
        if row is None:
            raise BadInput(f"There is no attempt {number}. `dlcg history` lists them.")
        return bytes(row[0]) + b"\n"

    def with_source(self, digest: str) -> Attempt | None:
        found = self._select("source_digest = ? ORDER BY accuracy IS NULL, number DESC", digest)
        return next(iter(found), None)

    def with_model(self, model: str, course: Course, data_digest: str | None) -> Attempt | None:
        """The shortest spelling of the model that has a score on the course."""
        found = self._select(
            "model = ? AND rules_digest = ? AND data_digest = coalesce(?, data_digest) "
            f"ORDER BY {course.rules.counting}, number DESC LIMIT 1",
            *(model, course.digest, data_digest),
        )
        return next(iter(found), None)

    def best(
        self, attempts: list[Attempt], unit: Unit | None = None
    ) -> dict[str, dict[float, Attempt]]:
        """By course and tier, among those with the rules and the data of the course's latest."""
        scored = [each for each in attempts if each.assured is not None]
        best: dict[str, dict[float, Attempt]] = {}
        for course, latest in {each.course: each for each in scored}.items():
            rules, terms = self._rules(latest.rules_digest), _terms(latest)
            ordered = sorted(
                (each for each in scored if _terms(each) == terms),
                key=lambda each: (getattr(each, unit or rules.counting), -(each.assured or 0)),
            )
            best[course] = {
                tier: holder
                for tier in rules.tiers
                if (holder := next((each for each in ordered if (each.assured or 0) >= tier), None))
            }
        return best

    def _rules(self, digest: str) -> Rules:
        with self._open() as database:
            query = "SELECT json FROM rules WHERE digest = ?"
            return msgspec.json.decode(database.execute(query, (digest,)).fetchone()[0], type=Rules)

    def _select(self, condition: str, *values: object) -> list[Attempt]:
        with self._open() as database:
            rows = database.execute(f"SELECT {_COLUMNS} FROM attempts WHERE {condition}", values)
            return [Attempt(*row) for row in rows]

    @contextmanager
    def _open(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                # A player's unpublished entries are nobody else's business.
                self.path.touch(0o600)
            place = self.path if self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=_BUSY_SECONDS)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise JudgeFault(f"{self.path} was written by a newer dlcg. Upgrade dlcg.")
                if version < FORMAT:
                    database.executescript(_SCHEMA)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise JudgeFault(
                f"The history in {self.path} cannot be used: {error}. Make it writable, or if it "
                "is damaged, move it away."
            ) from error


def _terms(attempt: Attempt) -> tuple[object, ...]:
    return attempt.course, attempt.rules_digest, attempt.data_digest
