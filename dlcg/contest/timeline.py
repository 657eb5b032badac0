"""When each text of each entry reached the main branch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

from msgspec import Struct

from dlcg.contest.entry import SUBMISSIONS, Entry, author_key, author_of, is_python
from dlcg.contest.git import File, Git, parse_changes
from dlcg.contest.times import EARLIEST, is_by, now

_MAIN = tuple(
    f"refs/{place}/{name}" for name in ("main", "master") for place in ("heads", "remotes/origin")
)
_TICK = timedelta(microseconds=1)
# A merge may land between an official run's checkout and its commit.
_GRACE = timedelta(minutes=5)


class Arrivals(Struct, frozen=True):
    """What official runs have seen of the main branch. Once a time is here, it stays."""

    commits: dict[str, datetime] = {}
    seen: datetime = EARLIEST
    """When an official run last looked. No commit that is missing here had arrived by then."""


@dataclass
class Timeline:
    """Empty where there is no git."""

    commits: dict[str, datetime] = field(default_factory=dict)
    events: list[tuple[datetime, str, Entry | None]] = field(default_factory=list)
    """In order: a time, an entry's name, and its new text, or None if it was deleted."""

    @cached_property
    def names(self) -> set[str]:
        return {name for _, name, _ in self.events}

    def at(self, time: datetime | None) -> dict[str, Entry]:
        """The entries as they stood then, or as they stand."""
        latest = {name: entry for when, name, entry in self.events if is_by(when, time)}
        return {name: entry for name, entry in latest.items() if entry}

    def arrival(self, name: str, source_digest: str) -> datetime | None:
        """A text keeps its time when its author renames it."""
        return self._arrivals.get((author_key(author_of(name)), source_digest))

    @cached_property
    def _arrivals(self) -> dict[tuple[str, str], datetime]:
        return {
            (author_key(author_of(name)), entry.digest): time
            for time, name, entry in reversed(self.events)
            if entry
        }


def main_commit(git: Git) -> str | None:
    return next(iter(git.existing(*_MAIN, "HEAD")), None)


def read_timeline(
    git: Git, commit: str, known: Arrivals, pushes: Mapping[str, datetime] | None = None
) -> Timeline:
    """`pushes` says when the host saw the main branch move to each commit, if it can."""
    chain = git.line("rev-list", "--first-parent", "--reverse", "--timestamp", commit).split()
    dates = dict(zip(chain[1::2], map(int, chain[::2]), strict=True))
    timeline = Timeline(dict(_arrival_times(dates, known, pushes or {})))
    log = git(
        *("log", "--first-parent", "--diff-merges=first-parent", "--root", "--reverse", "--raw"),
        *("-z", "--no-renames", "--no-abbrev", "--no-show-signature", "--relative", "--format=%H"),
        *(commit, "--", SUBMISSIONS),
    )
    changes: list[tuple[datetime, File]] = []
    time = EARLIEST
    for item in parse_changes(log):
        if isinstance(item, str):
            time = timeline.commits[item.strip()]
        elif is_python(item.name):
            changes.append((time, item))
    entries = git.entries(file for _, file in changes if not file.deleted)
    timeline.events = [(time, file.name, entries.get(file.key)) for time, file in changes]
    return timeline


def _arrival_times(
    dates: dict[str, int], known: Arrivals, pushes: Mapping[str, datetime]
) -> Iterator[tuple[str, datetime]]:
    """A merge is dated by whoever makes it, but a fast-forward keeps its author's dates.

    So the host's word comes first, and a date that cannot be true gives way to the present.
    """
    present, previous = now(), EARLIEST
    for (commit, seconds), pushed in zip(dates.items(), _pushed(dates, pushes), strict=True):
        if (time := known.commits.get(commit) or pushed) is None:
            time = datetime.fromtimestamp(min(seconds, int(present.timestamp())), UTC)
            time = present if time + _GRACE < max(previous, known.seen) else max(time, known.seen)
        previous = max(time, previous + _TICK)
        yield commit, previous


def _pushed(commits: Iterable[str], pushes: Mapping[str, datetime]) -> list[datetime | None]:
    """A commit arrives with the first push of itself or of a later one."""
    times: list[datetime | None] = [None]
    for commit in reversed(list(commits)):
        times.append(min(filter(None, (times[-1], pushes.get(commit))), default=None))
    return times[:0:-1]
