import json
import sys
from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import showing_progress
from dlcg.contest.choices import variants
from dlcg.contest.entry import decode_entry, read_entry
from dlcg.contest.rules import load_rules
from dlcg.errors import BadInput
from dlcg.files import write_whole
from dlcg.judging import sweeping
from dlcg.judging.judge import Outcome
from dlcg.judging.session import Session
from dlcg.report.text import for_terminal


@click.command()
@click.argument("template", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--tier", type=float, required=True, help="The tier to reach.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The new file for the winner.  [default: TEMPLATE-TIER.py]",
)
@options.rules_option
@options.device_option
@options.cluster_option
@options.trust_option
@options.json_option
def sweep(
    template: Path,
    tier: float,
    output: Path | None,
    course: str,
    device: str,
    cluster: str | None,
    trust: bool,
    as_json: bool,
) -> None:
    """Find the shortest variant of an entry that reaches a tier.

    Mark choices in TEMPLATE as {{ReLU|ELU}} or {{2..5}}. Name one as {{$w=9|99}} to repeat it
    as {{$w}}. Nothing is recorded on the board.
    """
    rules = load_rules(course)
    if tier not in rules.course.tiers:
        raise BadInput(f"The tiers of {rules.name} are {', '.join(map(str, rules.course.tiers))}.")
    output = output or template.with_name(f"{template.stem}-{tier:g}.py")
    if output.exists():
        raise BadInput(f"{output} exists already. Name another file with --output.")
    marked = read_entry(template)
    if marked.problem:
        raise BadInput(f"{template}: {marked.problem.message}")
    # Decoded as the written file will be, so that the text judged is the text written.
    texts = variants(marked.source)
    entries = {text: decode_entry(output, f"{text}\n".encode()) for text in texts}
    winners = []
    with (
        Session(rules, Path("results"), device=device, trust=trust, cluster=cluster) as session,
        showing_progress(session) as display,
    ):
        click.echo(f"{len(texts):,} variants on {for_terminal(rules.title)}", err=True)
        for outcome in sweeping.sweep(session, list(entries.values()), tier):
            with display.paused():
                click.echo(_as_json(outcome) if as_json else _as_line(outcome, marked.source))
            winners += [outcome] if outcome.result.reaches(tier) else []
    if not winners:
        click.echo(f"No variant reaches tier {tier:g}.", err=True)
        sys.exit(1)
    best = max(winners, key=lambda outcome: (outcome.result.accuracy, outcome.entry.source))
    text = next(text for text, entry in entries.items() if entry is best.entry)
    write_whole(output, f"{text}\n".encode())
    score = f"{best.result.chars} characters, {best.result.accuracy:.2f}%"
    click.echo(f"Wrote {for_terminal(str(output))}: {score}", err=as_json)


def _as_line(outcome: Outcome, template: str) -> str:
    result = outcome.result
    fixed = set(template.split("\n"))
    varied = " ".join(line for line in result.source.split("\n") if line not in fixed)
    score = f"{result.accuracy:.2f}%" if result.ok else result.verdict
    return f"{result.chars:>4}  {score:<16} {for_terminal(varied)}"


def _as_json(outcome: Outcome) -> str:
    fields = ("source", "verdict", "message", "chars", "bytes", "accuracy", "tier")
    return json.dumps({name: getattr(outcome.result, name) for name in fields})
