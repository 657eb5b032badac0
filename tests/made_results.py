"""Contests with made-up results, for tests of everything that comes after judging."""

from click.testing import CliRunner

from dlcg.cli import main
from dlcg.contest.entry import read_entry
from dlcg.contest.ledger import Ledger
from dlcg.contest.result import Layer, Result, Run
from dlcg.contest.rules import load_rules
from dlcg.contest.standings import load_board
from dlcg.contest.verdicts import Verdict


class Contest:
    def __init__(self, root, course="classic"):
        (root / "submissions").mkdir(parents=True, exist_ok=True)
        self.root, self.course = root, course
        self.rules = load_rules(course)
        self.ledger = Ledger(root / "results", self.rules.name)

    def result(self, name, source, accuracy, **fields):
        """Write the entry, and return a result for it. A number stands for a source that long."""
        path = self.root / "submissions" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(("m=".ljust(source, "x") if isinstance(source, int) else source).encode())
        entry = read_entry(path)
        known = {
            "entry": self.ledger.name_of(path),
            "course": self.rules.name,
            "verdict": Verdict.CRASHED,
            "chars": entry.length("chars"),
            "bytes": entry.length("bytes"),
            "source": entry.source,
            "source_digest": entry.digest,
            "rules_digest": self.rules.digest,
            "sandbox": "landlock+seccomp",
        }
        if accuracy is not None:
            known |= {
                "verdict": Verdict.OK,
                "accuracy": accuracy,
                "tier": self.rules.course.tier_of(accuracy),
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
        return load_board(self.rules, self.ledger, data_digest)

    def leaderboard(self, *arguments, **runner):
        where = ["--rules", self.course, "--results", str(self.root / "results")]
        done = CliRunner(**runner).invoke(main, ["leaderboard", *where, *arguments])
        assert done.exit_code == 0, done.output
        return done
