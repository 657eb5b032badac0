"""A preview as Markdown, for a step summary or a comment."""

from dlcg.contest.standings import Standing
from dlcg.contest.verdicts import Verdict
from dlcg.hosting.preview import Notice, Preview, Score
from dlcg.text import for_markdown, markdown_table

# GitHub refuses a comment of over 65,536 characters.
_MAX_BYTES = 60_000
_NOTICES: dict[Notice, str] = {
    "foreign": "**Outside the author's own folder**, so check that this is meant:",
    "ignored": "**Not entries.** The scores above used the base branch's judge, rules and results, "
    "so review these changes by hand:",
    "not_an_entry": "Not judged, as they are not `.py` entries for this course:",
    "deleted": "Deleted or renamed, so leaving the board:",
}


def as_markdown(preview: Preview) -> str:
    most = 1000
    while len((text := _render(preview, most)).encode()) > _MAX_BYTES:
        most //= 2
    return text


def _render(preview: Preview, most: int) -> str:
    def rest(count: int) -> str:
        return f"\n\n... and {count - most:,} more." if count > most else ""

    parts = [f"### Scores on {for_markdown(preview.course[:200])}"]
    if preview.scores:
        header = ("Entry", "Characters", "Bytes", "Accuracy", "Tier", "Rank", "Verdict")
        rows = [_row(score, preview) for score in preview.scores[:most]]
        parts.append(markdown_table(header, rows) + rest(len(preview.scores)))
        parts.append("This is a preview. The official score is taken after the merge.")
    else:
        parts.append("No entry was added or changed, so there is nothing to score.")
    for kind, heading in _NOTICES.items():
        if paths := [path for notice, path in preview.notices if notice == kind]:
            listed = "\n".join(f"- {for_markdown(path)}" for path in paths[:most])
            parts.append(f"{heading}\n\n{listed}{rest(len(paths))}")
    return "\n\n".join(parts)


def _row(score: Score, preview: Preview) -> list[str]:
    if score.verdict is not Verdict.OK:
        place = f" on line {score.line}" if score.line else ""
        remark = f"**{score.verdict}**{place}: {for_markdown(score.message)}"
    elif score.records:
        remark = f"**New record** in tier {', '.join(f'{tier:g}' for tier in score.records)}"
    elif score.tier and score.rank:
        remark = Standing(score.tier, score.rank, score.behind, preview.unit).words(False)
    else:
        remark = "valid, but below the lowest tier"
    return [
        for_markdown(score.entry),
        str(score.chars),
        str(score.bytes),
        "" if score.accuracy is None else f"{score.accuracy:.2f}%",
        "" if score.tier is None else f"{score.tier:g}",
        "" if score.rank is None else str(score.rank),
        remark,
    ]
