"""Official results: those that the contest's own CI judged and committed.

A merged pull request could carry a made-up result, so each step starts from the last official
commit. That is found among first parents, by its committer, which a merge on GitHub always sets.
"""

import math
from pathlib import Path

from dlcg.contest.entry import SUBMISSIONS, find_entries
from dlcg.contest.ledger import Ledger, read_result
from dlcg.contest.result import Result
from dlcg.contest.rules import Rules, available
from dlcg.contest.standings import board_from
from dlcg.datasets import own_data_digest
from dlcg.errors import BadInput
from dlcg.files import write_whole
from dlcg.hosting.changes import working_in
from dlcg.hosting.git import git, git_line
from dlcg.hosting.github import BOT

RESULTS = Path("results")
_EMAIL = f"41898282+{BOT}@users.noreply.github.com"
_ENTRIES_A_SHARD = 4
_MAX_SHARDS = 20


def _restore(rules: Rules) -> Ledger:
    """Put the course's results back as the last official commit had them."""
    ledger = Ledger(RESULTS, rules.name)
    if RESULTS.is_symlink() or ledger.folder.is_symlink():
        raise BadInput(f"{ledger.folder} lies behind a symbolic link. Make it a real folder.")
    if git("status", "--porcelain", "--ignored", "--", ledger.folder):
        raise BadInput(f"{ledger.folder} has uncommitted changes. Commit or remove them first.")
    last = _last_official(rules)
    git("rm", "-r", "--quiet", "--ignore-unmatch", "--", ledger.folder)
    if last and git("ls-tree", last, "--", ledger.folder):
        git("checkout", last, "--", ledger.folder)
    return ledger


def backlog(rules: Rules) -> list[Path]:
    """Everything unscored or stale, not just the last push's: GitHub drops queued runs."""
    ledger = Ledger(RESULTS, rules.name)
    official: list[Result] = []
    if last := _last_official(rules):
        with working_in(last):
            official, _ = Ledger(RESULTS, rules.name).read_all()
    board = board_from(official, rules, ledger, own_data_digest(rules))
    scored = {result.entry for result in board.current}
    files = find_entries([Path(SUBMISSIONS)], rules.name, available())
    return [file for file in files if ledger.name_of(file) not in scored]


def shards(entries: int) -> list[str]:
    count = min(_MAX_SHARDS, math.ceil(entries / _ENTRIES_A_SHARD))
    return [f"{number}/{count}" for number in range(1, count + 1)]


def commit(rules: Rules, judged: Path) -> int:
    """Commit the results under `judged`, drop those of deleted entries, and count the new ones."""
    ledger = _restore(rules)
    new = sorted((judged / rules.name).glob("*.json"))
    for path in new:
        write_whole(ledger.result_file(read_result(path).entry), path.read_bytes())
    for result in ledger.read_all()[0]:
        if ledger.entry_file(result.entry) is None:
            ledger.result_file(result.entry).unlink()
    ledger.folder.mkdir(parents=True, exist_ok=True)
    git("add", "--all", "--", ledger.folder)
    # A result that was there already becomes official by an empty commit.
    if new or git("diff", "--cached", "--name-only"):
        who = {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in (("NAME", BOT), ("EMAIL", _EMAIL))
        }
        git("commit", "--quiet", "--allow-empty", "--message", _subject(rules), **who)
    return len(new)


def _last_official(rules: Rules) -> str:
    if git_line("rev-parse", "--is-shallow-repository") == "true":
        raise BadInput("Finding the official results needs the whole history. Fetch it.")
    filters = (f"--committer=<{_EMAIL}>", f"--grep={_subject(rules)}", "--fixed-strings")
    return git_line("log", "--first-parent", "--max-count=1", "--format=%H", *filters)


def _subject(rules: Rules) -> str:
    return f"Record the {rules.name} course's official results"
