"""Contests with made-up results, for tests of everything that comes after judging."""

from click.testing import CliRunner
from play import load_course

from dlcg.cli import main
from dlcg.contest import contest
from dlcg.contest.boards import Boards
from dlcg.contest.entry import read_entry
from dlcg.contest.ledger import Ledger
from dlcg.contest.result import Layer, Result, Run
from dlcg.contest.verdicts import Verdict


class Contest:
    def __init__(self, root, selector="classic"):
        (root / "submissions").mkdir(parents=True, exist_ok=True)
        self.root, self.selector = root, selector
        self.course = load_course(selector)
        self.ledger = Ledger(root, root / "results" / self.course.name)

    def result(self, name, source, accuracy, **fields):
        """Write the entry, and return a result for it. A number stands for a source that long."""
        path = self.root / "submissions" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(("m=".ljust(source, "x") if isinstance(source, int) else source).encode())
        entry = read_entry(path)
        known = {
            "entry": self.ledger.name_of(path),
            "course": self.course.name,
            "verdict": Verdict.CRASHED,
            "chars": entry.length("chars"),
            "bytes": entry.length("bytes"),
            "source": entry.source,
            "source_digest": entry.digest,
            "rules_digest": self.course.digest,
            "sandbox": "landlock+seccomp",
        }
        if accuracy is not None:
            known |= {
                "verdict": Verdict.OK,
                "accuracy": accuracy,
                "tier": self.course.rules.tier_of(accuracy),
                "data_digest": "data",
                "parameters": 30730,
                "flops": 30_000_000_000,
                "layers": (Layer("Flatten", (3072,), 0), Layer("Linear", (10,), 30730)),
                "runs": (Run(0, accuracy, (1.9, 1.6, 1.45, 1.36, 1.3), "blueprint", 1),),
                "device": "cpu",
            }
        return Result(**known | fields)

    def add(self, name, source, accuracy, **fields):
        result = self.result(name, source, accuracy, **fields)
        assert self.ledger.record(result)
        return result

    def board(self, data_digest=None):
        return Boards(contest.Contest.at(self.root)).load(self.course, data_digest)

    def leaderboard(self, *arguments, **runner):
        where = ["--rules", self.selector, "--results", str(self.root / "results")]
        done = CliRunner(**runner).invoke(main, ["leaderboard", *where, *arguments])
        assert done.exit_code == 0, done.output
        return done
