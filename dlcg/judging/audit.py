"""Judging a recorded result again, to see whether it holds."""

from dataclasses import replace
from pathlib import Path

from dlcg.contest.entry import entry_from_text, read_entry
from dlcg.contest.result import Result
from dlcg.judging.judge import judge
from dlcg.judging.session import Session

# Unless a result is exact, another machine rounds differently, which is worth a seed's noise.
_NOISE_POINTS = 3


def audit(session: Session, recorded: Result) -> tuple[Result, list[str]]:
    """The recorded result, and each way in which it does not hold."""
    name = Path(recorded.entry)
    entry = replace(read_entry(session.ledger.entry_file(recorded.entry) or name), path=name)
    if entry.digest != recorded.source_digest:
        # A final board counts the text that stood at the deadline.
        entry = entry_from_text(name, recorded.source)
    again = judge(session, entry).result
    fields = ["chars", "bytes", "source_digest", "verdict", "tier"]
    fields += ["data_digest"] if again.ok and recorded.ok else []
    faults = [
        f"{field} is recorded as {getattr(recorded, field)} but is {getattr(again, field)}"
        for field in fields
        if getattr(recorded, field) != getattr(again, field)
    ]
    if recorded.source != again.source:
        faults.append("the recorded source is not the entry's")
    if again.accuracy is not None and recorded.ok:
        claimed = recorded.accuracy or 0
        in_its_tier = session.rules.tier_of(claimed) == recorded.tier
        if not in_its_tier or abs(claimed - again.accuracy) > _NOISE_POINTS:
            faults.append(f"accuracy is recorded as {claimed} but is {again.accuracy}")
        # Another version of the judge may sum in another order.
        same_judge = recorded.versions.get("code") == again.versions["code"]
        if recorded.exact and again.exact and same_judge:
            if (recorded.accuracy, _findings(recorded)) != (again.accuracy, _findings(again)):
                faults.append("it is exact, but its runs are not the same to the last digit")
        elif (recorded.device, recorded.versions) == (again.device, again.versions):
            blueprints = [run.blueprint_digest for run in recorded.runs[:1]]
            if blueprints != [again.runs[0].blueprint_digest]:
                faults.append("blueprint_digest is not that of the source")
    return recorded, faults


def _findings(result: Result) -> list[object]:
    return [(run.seed, run.accuracy, run.losses, run.blueprint_digest) for run in result.runs]
