"""The standings of authors over all tiers."""

from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction

from dlcg.contest.entry import author_key, author_of
from dlcg.contest.rules import Unit
from dlcg.contest.standings import Board, Place, player_of
from dlcg.contest.times import EARLIEST

POINTS_FOR_A_RECORD = 1000


@dataclass
class Author:
    name: str
    rank: int = 0
    places: dict[float, Place] = field(default_factory=dict)
    """Their best in each tier that they reach."""
    points_by_tier: dict[float, Fraction] = field(default_factory=dict)

    @property
    def points(self) -> Fraction:
        return sum(self.points_by_tier.values(), Fraction())

    @property
    def time(self) -> datetime:
        """When the last of the entries that give them their points arrived."""
        times = (place.result.time or EARLIEST for place in self.places.values())
        return max(times, default=EARLIEST)


def overall(board: Board, unit: Unit) -> list[Author]:
    """Best first. A tie goes to the earlier, and those whom nothing parts share a rank."""
    authors = {key: Author(name) for key, name in board.authors.items()}
    for tier, places in board.tiers(unit).items():
        for place in filter(lambda place: player_of(place.result), places):
            name = author_of(place.result.entry)
            author = authors.setdefault(author_key(name), Author(name))
            if author.places.setdefault(tier, place) is place:
                share = Fraction(places[0].result.length(unit), place.result.length(unit))
                author.points_by_tier[tier] = POINTS_FOR_A_RECORD * share
    merits = sorted((-each.points, each.time, key) for key, each in authors.items())
    ranks: dict[tuple[Fraction, datetime], int] = {}
    for position, (points, time, key) in enumerate(merits, 1):
        authors[key].rank = ranks.setdefault((points, time), position)
    return [authors[key] for _, _, key in merits]
