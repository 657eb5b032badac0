"""Times whole commands side by side: dlcg, an earlier dlcg, and two plain PyTorch scripts."""

import io
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import click
import msgspec
import psutil
from random_models import draw_model

from dlcg.contest.contest import Contest
from dlcg.contest.rules import Data
from dlcg.datasets import load_dataset

ROOT = Path(__file__).resolve().parents[1]
HOUSE = "linear mlp32 mlp99 conv9 conv99 blocks99 record40 record50 record70"
BATCH, FULL_STEPS = 100, 500
SGEMM = """
import sys, time, torch
device = sys.argv[1]
a = torch.randn(4096, 4096, device=device)
products = [lambda: a @ a]
if device == "cpu" and torch.backends.mkldnn.is_available():
    products.append(lambda: torch.ops.mkldnn._linear_pointwise(a, a, None, "none", [], ""))
def seconds(product):
    start = time.perf_counter()
    product()[0, 0].item()
    return time.perf_counter() - start
print(2 * 4096**3 / min(seconds(product) for product in products * 3))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    output: str
    share: float = 1
    """Of a whole run that was timed. The rest is extrapolated."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f}{'*' * (self.share < 1)}"


def timed(*command: object, **environment: str) -> Timing:
    """Memory is the largest sum of resident sizes over the command's processes."""
    start, peak = time.perf_counter(), 0
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    arguments = [sys.executable, "-P", *map(str, command)]
    with psutil.Popen(arguments, env=os.environ | environment, **pipes) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=0.5)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
    if process.returncode:
        raise click.ClickException(f"{command} failed:\n{output}{errors}")
    return Timing(time.perf_counter() - start, peak, output)


@dataclass(frozen=True)
class Bench:
    scratch: Path
    device: str
    practice: bool
    longest: float

    @cache  # noqa: B019
    def track(self, steps: int) -> Path:
        """A folder with the classic course at this many steps an epoch, and its data."""
        contest, folder = Contest.at(ROOT), self.scratch / str(steps)
        rules = contest.course("classic").rules
        if self.practice or steps < FULL_STEPS:
            data = Data("practice", train_size=steps * BATCH, test_size=max(1, steps // 5) * BATCH)
            rules = msgspec.structs.replace(rules, data=data)
        folder.mkdir()
        (folder / "bench.yaml").write_bytes(msgspec.json.encode(rules))
        dataset = load_dataset(contest.course(str(folder / "bench.yaml")))
        for name in ("train_images", "train_labels", "test_images", "test_labels"):
            (folder / f"{name}.npy").symlink_to(getattr(dataset, name))
        return folder

    def run(self, contender: str, entry: Path, steps: int) -> Timing:
        folder = self.track(steps)
        if contender not in ("dlcg", "earlier"):
            return timed(ROOT / "scripts/plain.py", entry, folder, self.device, 5, contender)
        options = ["--rules", folder / "bench.yaml", "--device", self.device, "--results", folder]
        code = self.scratch / "earlier" if contender == "earlier" else ROOT
        command = ("-m", "dlcg", "judge", "--fresh", "--runs", 1, "--json", *options, entry)
        return timed(*command, PYTHONPATH=str(code))

    def whole(self, contender: str, entry: Path) -> Timing:
        """A whole run, or if that is too long, the line through two shorter ones."""
        if self.longest == math.inf:
            return self.run(contender, entry, FULL_STEPS)
        first = last = self.run(contender, entry, 1)
        steps, each = 1, 0.0
        while steps < FULL_STEPS and last.seconds - first.seconds < self.longest / 3:
            # Start-up varies, so a short run's pace is trusted only so far.
            pace = max(last.seconds - first.seconds, self.longest / 30) / steps
            wanted = min(40 * steps, int(self.longest / pace)) if steps > 1 else 10
            steps = FULL_STEPS if wanted > FULL_STEPS / 2 else wanted // 5 * 5
            last = self.run(contender, entry, steps)
            each = (last.seconds - first.seconds) / (steps - 1)
        seconds = last.seconds + each * (FULL_STEPS - steps)
        return replace(last, seconds=seconds, share=steps / FULL_STEPS)


def drawn_entries(folder: Path, count: int, seed: int) -> list[Path]:
    luck, files = random.Random(seed), []
    for number in range(1, count + 1):
        click.echo(f"{seed}-{number}: {(model := draw_model(luck))}")
        files.append(folder / f"{seed}-{number}.py")
        files[-1].write_text(f"from torch.nn import*\nm=lambda:{model}")
    return files


@click.command()
@click.argument("entries", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--practice", is_flag=True, help="Use as many generated images in place of CIFAR-10.")
@click.option("--draw", type=int, metavar="SEED", help="Time twelve models drawn at random.")
@click.option("--earlier", metavar="COMMIT", help="Also time dlcg as it was at this commit.")
@click.option("--plain", is_flag=True, help="Also time the script that loads images one by one.")
@click.option(
    "--seconds",
    default=60.0,
    show_default=True,
    help="Extrapolate what would take much longer, and mark it *. With inf, nothing is.",
)
def bench(
    entries: tuple[Path, ...],
    device: str,
    practice: bool,
    draw: int | None,
    earlier: str | None,
    plain: bool,
    seconds: float,
) -> None:
    """Print a Markdown table for ENTRIES, by default the house's classic models."""
    peers = {
        "Tensors": ["tensors"],
        "Earlier": ["earlier"] * bool(earlier),
        "Plain": ["0", "2"] * plain,
    }
    peers = {name: contenders for name, contenders in peers.items() if contenders}
    with tempfile.TemporaryDirectory() as scratch:
        setup = Bench(Path(scratch), device, practice, seconds)
        files = [*entries, *(drawn_entries(setup.scratch, 12, draw) if draw is not None else ())]
        files = files or [ROOT / f"submissions/{name}.py" for name in HOUSE.split()]
        if earlier:
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", earlier])
            with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
                tar.extractall(setup.scratch / "earlier")
        # Compiling, Python's and the kernels', is paid once and so is not timed.
        for contender in ("dlcg", *peers.get("Earlier", ())):
            setup.run(contender, ROOT / "submissions/linear.py", 1)
        rate = float(timed("-c", SGEMM, device).output)
        click.echo(f"sgemm: {rate / 1e9:,.0f} GFLOPS\n")
        columns = [*(f"{name} (s) | Ratio" for name in peers), "Of sgemm", "Peak GB"]
        click.echo(f"| Model | dlcg (s) | {' | '.join(columns)} |")
        click.echo("|---|" + "--:|" * (3 + 2 * len(peers)))
        ratios: dict[str, list[float]] = {name: [] for name in peers}
        for entry in files:
            ours = setup.whole("dlcg", entry)
            cells = [entry.stem, str(ours)]
            for name, contenders in peers.items():
                theirs = min(
                    (setup.whole(each, entry) for each in contenders),
                    key=lambda timing: timing.seconds,
                )
                ratios[name].append(theirs.seconds / ours.seconds)
                cells += [str(theirs), f"{ratios[name][-1]:.1f}x"]
            flops = json.loads(ours.output)["flops"] / ours.share
            cells += [f"{flops / ours.seconds / rate:.0%}", f"{ours.peak_bytes / 1e9:.1f}"]
            click.echo(f"| {' | '.join(cells)} |")
    means = (f"{name} {statistics.geometric_mean(each):.2f}x" for name, each in ratios.items())
    click.echo(f"\nGeometric means: {', '.join(means)}")


if __name__ == "__main__":
    bench()
