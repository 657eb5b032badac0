"""Packing and unpacking. Entries run in the sandbox here as anywhere."""

from contextlib import suppress

from dlcg.contest.entry import Entry, entry_from_text
from dlcg.contest.ledger import path_as_text
from dlcg.contest.packings import packings
from dlcg.contest.rules import Unit
from dlcg.contest.verdicts import Refusal
from dlcg.errors import RefusedEntry
from dlcg.judging.session import Session


def pack(session: Session, entry: Entry, unit: Unit) -> Entry:
    """The shortest spelling with the same blueprint on every seed."""
    try:
        models, plain = _models(session, entry), unpack(session, entry)
    except Refusal as refusal:
        raise _refused(entry, refusal) from refusal
    spellings = (entry_from_text(entry.path, text) for text in packings(plain.source))
    for candidate in sorted(
        (plain, *spellings), key=lambda each: (each.length(unit), len(each.content))
    ):
        if candidate.length(unit) >= entry.length(unit):
            break
        with suppress(Refusal):
            if _models(session, candidate) == models:
                return candidate
    return entry


def unpack(session: Session, entry: Entry) -> Entry:
    """The text that a packed entry runs, even if that is refused. Any other entry is itself."""
    try:
        heard = session.machine.build(entry, session.rules.seeds[0]).built.heard
    except Refusal as refusal:
        if (heard := refusal.heard).unpacked is None:
            raise _refused(entry, refusal) from refusal
    if heard.unpacked is None:
        return entry
    # A packing pads its text to fill the last character.
    return entry_from_text(entry.path, heard.unpacked.lstrip("\n").rstrip())


def _models(session: Session, entry: Entry) -> list[str]:
    return [session.machine.build(entry, seed).digest for seed in session.rules.seeds]


def _refused(entry: Entry, refusal: Refusal) -> RefusedEntry:
    return RefusedEntry(f"{path_as_text(entry.path)} is refused as {refusal.verdict}. {refusal}")
