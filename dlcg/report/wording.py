"""A judgement in words and tables."""

from collections.abc import Iterator, Sequence

from dlcg.contest.rules import UNIT_WORDS, Rules, Unit
from dlcg.contest.standings import Board
from dlcg.report.blocks import Block, Code, Heading, Table
from dlcg.text import counted, duration, for_terminal, width
lazy from dlcg.report.judgement import Judgement

_EXCERPT_CHARS = 100
_LISTED_RUNS = 15


def show(judged: Judgement, board: Board, units: Sequence[Unit]) -> Iterator[Block]:
    rules, title = board.course.rules, board.course.title
    if judged.variants:
        variants = counted(judged.variants, "variant")
        yield Heading(f"{judged.entry}: ", "a template", True, f" of {variants} on {title}")
        yield (
            f"about {duration(judged.estimated_seconds or 0)} to train every one; `dlcg sweep` "
            "takes less, as it drops the hopeless and stops at the winner"
        )
    elif not judged.ok:
        place = "".join(f":{number}" for number in (judged.line, judged.column) if number)
        yield Heading(f"{judged.entry}{place}: ", judged.verdict, False)
        yield judged.message
        yield from _excerpt(judged)
        yield from [_layers(judged)] if judged.shares else []
    else:
        length = f"{judged.chars} characters, {judged.bytes} bytes"
        yield Heading(f"{judged.entry}: ", judged.verdict, True, f" on {title}, {length}")
        checked = judged.accuracy is None
        yield from _after_check(judged, board, units) if checked else _after_runs(judged, rules)
    if judged.printed is not None:
        yield from _explanation(judged, board)
    yield from judged.notes


def _after_runs(judged: Judgement, rules: Rules) -> Iterator[Block]:
    accuracies = [run.accuracy for run in judged.runs]
    line = f"accuracy {judged.accuracy:.2f}%"
    if len(accuracies) > _LISTED_RUNS:
        line += f", the median of {len(accuracies)} runs"
    elif len(accuracies) > 1:
        line += f", the median of {', '.join(f'{each:.2f}' for each in accuracies)}"
    yield line + (" (exact)" if judged.exact else "")
    if judged.spread is not None:
        reached = {tier: count for tier, count in judged.passing.items() if count}
        split = {tier: count for tier, count in reached.items() if count < len(accuracies)}
        shown = split or dict(list(reached.items())[-1:] or list(judged.passing.items())[:1])
        passing = (f"{n} of {len(accuracies)} seeds reach tier {tier}" for tier, n in shown.items())
        yield (
            f"{', '.join(passing)}; from {min(accuracies):.2f} to {max(accuracies):.2f}, "
            f"with a standard deviation of {judged.spread:.2f}"
        )
    if len(accuracies) <= len(rules.seeds) and rules.is_close_call(accuracies[0]):
        yield "a close call: `--runs 9` shows how much of it is luck"
    yield judged.message
    for unit, standing in list(judged.standings.items())[1:]:
        yield f"by {UNIT_WORDS[unit]}s, {standing}"


def _after_check(judged: Judgement, board: Board, units: Sequence[Unit]) -> Iterator[Block]:
    rules, published = board.course.rules, board.course.rules.published
    yield _layers(judged)
    yield (
        f"{judged.parameters:,} parameters; {(judged.flops or 0) / 1e12:.3g} of "
        f"{rules.budget.tflop:g} TFLOP; about {duration(judged.estimated_seconds or 0)} a run"
    )
    if judged.inexact:
        yield f"not exact, so its score may differ between machines: {judged.inexact}"
    else:
        yield "exact: every processor gives it the same score"
    if judged.same_as:
        yield f"the same model as {judged.same_as}"
    header = ["Tier", *(f"Length to beat ({unit})" for unit in units)]
    rows = [
        [f"{tier:g}", *(str(board.record(tier, unit) or "open") for unit in units)]
        for tier in rules.tiers
    ]
    if published and rules.counting in units:
        header.append("Published")
        for tier, row in zip(rules.tiers, rows, strict=True):
            row.append(str(published.get(tier, "")))
    yield Table(header, rows, right=range(len(header)))


def _layers(judged: Judgement) -> Table:
    rows = [
        (layer.name, str(list(layer.shape)), f"{layer.parameters:,}", f"{share:.1%}")
        for layer, share in zip(judged.layers, judged.shares, strict=True)
    ]
    if (rest := 1 - sum(judged.shares)) >= 0.0005:
        rows.append(("The optimiser and the rest", "", "", f"{rest:.1%}"))
    return Table(("Layer", "Output", "Parameters", "Cost"), rows, right=(2, 3))


def _explanation(judged: Judgement, board: Board) -> Iterator[Block]:
    if judged.by_epoch and judged.by_class:
        run = next(run for run in judged.runs if run.accuracy == judged.accuracy)
        losses = [f"{loss:.3f}" for loss in run.losses] or [""] * len(judged.by_epoch)
        epochs = [
            (str(epoch), loss, f"{accuracy:.2f}%")
            for epoch, (loss, accuracy) in enumerate(zip(losses, judged.by_epoch, strict=True), 1)
        ]
        yield Table((f"Epoch (seed {run.seed})", "Training loss", "Test accuracy"), epochs, (1, 2))
        classes = [
            (name, "no image" if accuracy is None else f"{accuracy:.1f}%")
            for name, accuracy in judged.by_class.items()
        ]
        yield Table(("Class", "Test accuracy"), classes, right=(1,))
    elif judged.runs and board.course.has_private_test_set:
        yield "The test set is private, so its accuracy is not shown by epoch or by class."
    if judged.printed:
        yield from ("The entry printed:", Code(judged.printed.rstrip("\n").split("\n")))
    else:
        yield "The entry printed nothing."


def _excerpt(judged: Judgement) -> Iterator[Block]:
    """The line at fault, with a caret under the column."""
    lines = (judged.source if judged.unpacked is None else judged.unpacked).split("\n")
    if judged.line and judged.column and judged.line <= len(lines):
        start = judged.column - _EXCERPT_CHARS // 2 if judged.column > _EXCERPT_CHARS else 0
        line = lines[judged.line - 1].replace("\t", " ")
        indent = width(for_terminal(line[start : judged.column - 1]))
        yield Code([line[start : start + _EXCERPT_CHARS], f"{' ' * indent}^"])
