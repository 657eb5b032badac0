"""The official results: a branch of their own, so that no pull request to `main` can touch one.

It holds a folder of results for each board, and the arrivals.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from dlcg.contest.contest import RESULTS
from dlcg.contest.git import File, Git
from dlcg.contest.ledger import Ledger, decode_result
from dlcg.contest.result import Result
from dlcg.contest.timeline import Arrivals
from dlcg.errors import BadInput, JudgeFault

BRANCH = "official-results"
ARRIVALS = "arrivals.json"
# Left by `dlcg upgrade`: for each course, the commit of main whose results start the branch.
ADOPTED = ".judge/adopted.json"
# Any other remote may be a contestant's fork.
_PLACES = ("heads", "remotes/origin", "remotes/upstream")


@dataclass
class OfficialBranch:
    git: Git
    tips: list[str] = field(default_factory=list)
    """Oldest first. There are two if an organiser has results that are not pushed yet."""

    @classmethod
    def of(cls, git: Git) -> OfficialBranch:
        tips = git.existing(*(f"refs/{place}/{BRANCH}" for place in _PLACES))
        if len(set(tips)) > 1:
            tips = git.line("merge-base", "--independent", *tips).split()
            tips = git.line("rev-list", "--no-walk", "--reverse", *tips).split()
        return cls(git, list(dict.fromkeys(tips)))

    @property
    def exists(self) -> bool:
        return bool(self.tips or self.files)

    @cached_property
    def files(self) -> dict[str, File]:
        """Each tip brings what it has changed since they parted."""
        trees = [self._tree(tip) for tip in self.tips]
        if len(trees) < 2:
            return trees[0] if trees else self._adopted()
        try:
            common = self._tree(self.git.line("merge-base", "--octopus", *self.tips))
        except BadInput:
            common = {}
        changed = (
            file for tree in trees for file in tree.values() if common.get(file.name) != file
        )
        return common | {file.name: file for file in changed}

    def arrivals(self) -> Arrivals:
        if (file := self.files.get(ARRIVALS)) is None:
            return Arrivals()
        try:
            return msgspec.json.decode(self.git.contents([file])[file.object_id], type=Arrivals)
        except msgspec.DecodeError as error:
            raise JudgeFault(f"{BRANCH}:{ARRIVALS} is damaged ({error}). Revert that.") from error

    def results(self, ledger: Ledger) -> tuple[list[Result], list[str]]:
        return committed_results(self.git, self.files, ledger.folder.name, ledger, BRANCH)

    def _adopted(self) -> dict[str, File]:
        if not (self.git.is_repository and (path := self.git.folder / ADOPTED).exists()):
            return {}
        try:
            commits = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
        except (OSError, msgspec.DecodeError) as error:
            raise BadInput(f"{path} is damaged ({error}). Restore it from git.") from error
        return {
            file.name.removeprefix(f"{RESULTS}/"): file
            for course, commit in commits.items()
            if self.git.existing(commit)
            for file in self.git.files(commit, f"{RESULTS}/{course}")
        }

    def _tree(self, commit: str) -> dict[str, File]:
        return {file.name: file for file in self.git.files(commit, from_top=True)}


def committed_results(
    git: Git, files: Mapping[str, File], folder: str, ledger: Ledger, commit: str
) -> tuple[list[Result], list[str]]:
    """The results in a folder among a commit's files, and a message for each that does not open."""
    wanted = {
        name: file
        for path, file in files.items()
        for parent, _, name in [path.rpartition("/")]
        if parent == folder and name.endswith(".json") and file.key == file.object_id
    }
    contents = git.contents(wanted.values())
    return ledger.read(
        wanted,
        lambda name: decode_result(contents[wanted[name].object_id], f"{commit}:{folder}/{name}"),
    )
