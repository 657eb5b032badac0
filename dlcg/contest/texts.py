"""The texts that entries have had: which stood when, and who had each first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime

from msgspec.structs import replace

from dlcg.contest.entry import author_key, author_of, folder_of, is_example
from dlcg.contest.result import Result
from dlcg.contest.timeline import Timeline
from dlcg.contest.times import EARLIEST, is_by, now

Texts = dict[str, str]
"""The digest of each entry's text, by its name."""


class Versions:
    """Every text that each entry has had, with its time."""

    def __init__(
        self,
        results: Iterable[Result],
        timeline: Timeline,
        texts: Texts,
        plays: Callable[[str], bool],
    ) -> None:
        self._timeline, self._texts, self._plays = timeline, texts, plays
        self.by_entry: dict[str, dict[str, Result]] = defaultdict(dict)
        for stored in results:
            for result in stored.every_version:
                time = timeline.arrival(result.entry, result.source_digest)
                timed = replace(result, time=time) if time else result
                self.by_entry[result.entry][result.source_digest] = timed

    def latest(self, name: str) -> Result | None:
        return next(reversed(self.by_entry[name].values()), None)

    def time_of(self, name: str, digest: str) -> datetime | None:
        result = self.by_entry[name].get(digest)
        return result.time if result else self._timeline.arrival(name, digest)

    def at(self, time: datetime | None) -> Texts:
        """Git knows what stood then. Of any other entry, it is the last text judged by then."""
        if time is None:
            return self._texts
        committed = self._timeline.at(time).items()
        texts = {name: entry.digest for name, entry in committed if self._plays(name)}
        for name in self.by_entry.keys() - self._timeline.names:
            by_then = [each for each in self.by_entry[name].values() if is_by(each.time, time)]
            if by_then:
                last = max(reversed(by_then), key=lambda each: each.time or EARLIEST)
                texts[name] = last.source_digest
        return dict(sorted(texts.items()))

    def copies(self) -> dict[tuple[str, str], str]:
        by_text: dict[str, list[Result]] = defaultdict(list)
        for versions in self.by_entry.values():
            for digest, result in versions.items():
                if result.source and not is_example(result.entry, result.source):
                    by_text[digest].append(result)
        copies = {}
        for digest, alike in by_text.items():
            first = min(alike, key=lambda each: each.time or EARLIEST)
            owner = author_key(author_of(first.entry)) if len(alike) > 1 else None
            for result in alike if owner else ():
                is_later = (result.time or EARLIEST) > (first.time or EARLIEST)
                if is_later and author_key(author_of(result.entry)) != owner:
                    copies[result.entry, digest] = first.entry
        return copies


def over_the_cap(
    texts: Texts, time_of: Callable[[str, str], datetime | None], cap: int
) -> set[str]:
    """Each author's entries after their first so many."""
    owners = {name: author_key(folder) for name in texts if (folder := folder_of(name))}
    crowded = {owner for owner, count in Counter(owners.values()).items() if count > cap}
    names = [name for name, owner in owners.items() if owner in crowded]
    counts: Counter[str] = Counter()
    excess = set()
    for name in sorted(names, key=lambda name: (time_of(name, texts[name]) or now(), name)):
        counts[owners[name]] += 1
        if counts[owners[name]] > cap:
            excess.add(name)
    return excess
