"""A preview as Markdown, for a step summary or a comment."""

from collections.abc import Iterator

from dlcg.contest.verdicts import Verdict
from dlcg.hosting.preview import Kind, Notice, Preview, Score
from dlcg.text import for_markdown, markdown_table

NO_REPORT = (
    "### No scores\n\nThe Score workflow ended without a report for the latest commit. "
    "Its log says why."
)
HEADINGS: dict[Kind, str] = {
    "foreign": "Outside the author's own folder, submissions/THEIR-NAME/. Undo these changes:",
    "lost": "The author would lose a place. Keep the old entry, and add the new one beside it:",
    "too_many": "The author would have too many entries. Delete some:",
    "ignored": "Not entries. The scores used the base branch's judge, rules and results, so review "
    "these changes by hand:",
    "not_an_entry": "Not judged, as they are not .py entries for a course in play:",
    "deleted": "Deleted or renamed, so leaving the board:",
    "given_up": "Places that are given up:",
}
# GitHub refuses a comment of over 65,536 characters.
_MAX_BYTES = 60_000
_HEADER = ("Entry", "Characters", "Bytes", "Accuracy", "Tier", "Rank", "Verdict")


def as_markdown(preview: Preview) -> str:
    most = 1000
    while len((text := "\n\n".join(_parts(preview, most))).encode()) > _MAX_BYTES and most:
        most //= 2
    return text[:_MAX_BYTES]


def _parts(preview: Preview, most: int) -> Iterator[str]:
    if preview.objections:
        yield "### Not safe to merge"
        yield from _lists(preview.objections, most)
    for course in preview.courses:
        yield f"### Scores on {for_markdown(course.course[:200])}"
        yield markdown_table(_HEADER, map(_row, course.scores[:most]))
        yield from _rest(len(course.scores), most)
    if preview.courses:
        yield "This is a preview. The official score is taken after the merge."
    else:
        yield "No entry was added or changed, so there is nothing to score."
    yield from _lists(preview.notices, most)


def _lists(notices: list[Notice], most: int) -> Iterator[str]:
    for kind, heading in HEADINGS.items():
        if texts := [text for its_kind, text in notices if its_kind == kind]:
            yield heading
            yield "\n".join(f"- {for_markdown(text)}" for text in texts[:most])
            yield from _rest(len(texts), most)


def _rest(count: int, most: int) -> list[str]:
    return [f"... and {count - most:,} more."] if count > most else []


def _row(score: Score) -> list[str]:
    return [
        for_markdown(score.entry),
        str(score.chars),
        str(score.bytes),
        "" if score.accuracy is None else f"{score.accuracy:.2f}%",
        "" if score.tier is None else f"{score.tier:g}",
        "" if score.standing is None else str(score.standing.rank),
        _remark(score) + (f"; a copy of {for_markdown(score.copy_of)}" if score.copy_of else ""),
    ]


def _remark(score: Score) -> str:
    if score.verdict is not Verdict.OK:
        place = f" on line {score.line}" if score.line else ""
        return f"**{score.verdict}**{place}: {for_markdown(score.message)}"
    if score.is_late:
        return "**Late**: the deadline has passed"
    if score.accuracy is None:
        return "valid; only the organiser has the data to score it"
    if score.records:
        return f"**New record** in tier {', '.join(f'{tier:g}' for tier in score.records)}"
    return score.standing.words(False) if score.standing else "valid, but below the lowest tier"
