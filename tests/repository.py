"""A contest made by `dlcg init` in a real git repository, and the steps of its workflows."""

import json
import os
import subprocess
from uuid import uuid4

from play import TINY_RULES, Contest, invoke

WHO = ["-c", "user.name=player", "-c", "user.email=player@example.com"]


def git(folder, *arguments, when=None):
    dates = {"GIT_COMMITTER_DATE": when, "GIT_AUTHOR_DATE": when} if when else {}
    command = ["git", "-C", folder, *WHO, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | dates)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repository(Contest):
    def __init__(self, folder, rules=TINY_RULES):
        super().__init__(folder, rules)
        course, self.root = self.root / "rules/tiny.yaml", folder / "my contest"
        self.make(course)
        self.origin = folder / "origin.git"
        git(folder, "init", "--bare", "-b", "main", self.origin)
        self.git("init", "-b", "main")
        self.git("remote", "add", "origin", self.origin)
        self.commit("2020-01-01T00:00Z")

    def make(self, course):
        done = invoke("init", self.root, "--rules", course)
        assert done.exit_code == 0, done.output

    def git(self, *arguments, when=None):
        return git(self.root, *arguments, when=when)

    def commit(self, when=None):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change", when=when)

    def official(self, *arguments):
        done = self.dlcg("official", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def publish(self):
        """The Publish workflow's steps. Returns how many results are new."""
        new = self.root.with_name(f"new-{uuid4()}")
        for shard in json.loads(self.official("plan")):
            self.official("judge", "--shard", shard, new)
        count = int(self.official("commit", new).split()[1])
        self.git("push", "origin", "main", "refs/heads/official-results")
        return count

    def clone(self):
        """From here on, work as someone who has only what was pushed."""
        self.root = self.root.with_name(f"clone-{uuid4()}")
        git(self.origin, "clone", self.origin, self.root)

    def propose(self):
        self.git("switch", "--force-create", "pull", "main")

    def score(self, *options):
        """The Score workflow's steps, on the merge commit that GitHub would make."""
        self.commit()
        self.git("switch", "--detach", "main")
        self.git("merge", "--no-ff", "pull", "--message", "Merge")
        merge = self.git("rev-parse", "HEAD")
        self.git("switch", "--detach", "HEAD^1")
        report = self.root.with_name(f"report-{uuid4()}.json")
        self.environment["GITHUB_ACTIONS"] = self._as_made[0]["GITHUB_ACTIONS"] = "true"
        arguments = ["--changed-since", "HEAD", "--head", merge, "--author", "Player", *options]
        done = self.dlcg("judge", *arguments, "--report", report)
        assert report.exists(), done.stderr
        self.git("switch", "main")
        return done, invoke("report", report).stdout

    def site(self):
        done = self.dlcg("leaderboard", "--official", "--format", "html")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def places(self, *arguments):
        return [row["entry"].removeprefix("submissions/") for row in self.board(*arguments)]
