"""The two things that only GitHub understands: annotations, and its REST API."""

import json
import os
import re
import urllib.request
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from dlcg.contest.result import Result
from dlcg.errors import BadInput, JudgeFault
from dlcg.text import for_terminal

_MARKER = "<!-- dlcg scores -->"
BOT = "github-actions[bot]"
_TIMEOUT_SECONDS = 30

_STATUS = "Safe to merge"
# GitHub lists no more than this many of a comparison's files.
_MOST_FILES = 300


class PullRequest(NamedTuple):
    number: int
    author: str
    base: str


def annotation(result: Result) -> str:
    """The workflow command that marks a refused entry's line."""

    def escaped(text: object, special: str) -> str:
        return re.sub(f"[{special}]", lambda char: f"%{ord(char[0]):02X}", str(text))

    place = {
        "file": result.entry,
        "line": result.line or 1,
        "col": result.column,
        "title": result.verdict,
    }
    special = "%\r\n:,"
    listed = ",".join(f"{key}={escaped(value, special)}" for key, value in place.items() if value)
    return f"::error {listed}::{escaped(for_terminal(result.message), '%')}"


class GitHub:
    """The repository that GitHub Actions names in the environment."""

    def __init__(self) -> None:
        try:
            self._api = os.environ["GITHUB_API_URL"].rstrip("/")
            self._name = os.environ["GITHUB_REPOSITORY"]
            self._repository = f"{self._api}/repos/{self._name}"
            self._token = os.environ["GITHUB_TOKEN"]
        except KeyError as error:
            raise BadInput(f"Asking GitHub needs the environment variable {error}.") from error

    def pull_requests_at(self, commit: str) -> list[PullRequest]:
        """Found by commit, since the event of a fork's run names no pull request."""
        return [
            PullRequest(pull["number"], (pull["user"] or {}).get("login", ""), pull["base"]["ref"])
            for pull in self._pages(f"{self._repository}/pulls?state=open&per_page=100")
            if pull["head"]["sha"] == commit
        ]

    def is_maintainer(self, login: str) -> bool:
        """Being a member or a collaborator is not enough: a whole class may be."""
        if login.lower() == self._name.partition("/")[0].lower():
            return True
        url = f"{self._repository}/collaborators/{quote(login, safe='')}/permission"
        return self._request("GET", url)[0].get("role_name") in ("admin", "maintain")

    def changed_files(self, base: str, commit: str) -> list[str] | None:
        """Asked by commit, as a pull request can change meanwhile. None if there are too many."""
        compared, _ = self._request("GET", f"{self._repository}/compare/{base}...{quote(commit)}")
        files = compared.get("files", [])
        names = (file.get(key) for file in files for key in ("previous_filename", "filename"))
        return list(filter(None, names)) if len(files) < _MOST_FILES else None

    def pushes(self, branch: str, known: Collection[str]) -> dict[str, datetime]:
        """When the branch first moved to each commit, back to one that is known."""
        times = {}
        for push in self._pages(f"{self._repository}/activity?ref={branch}&per_page=100"):
            if push["after"] in known:
                break
            times[push["after"]] = datetime.fromisoformat(push["timestamp"])
        return times

    def put_status(self, commit: str, is_safe: bool) -> None:
        words = "It can be merged unread." if is_safe else "The judge's comment says why not."
        body = {"state": "success" if is_safe else "failure", "context": _STATUS}
        url = f"{self._repository}/statuses/{quote(commit)}"
        self._request("POST", url, body | {"description": words})

    def put_comment(self, number: int, markdown: str) -> None:
        """Update the judge's comment. Anyone can type the marker, so the author counts too."""
        comments = f"{self._repository}/issues/{number}/comments"
        body = {"body": f"{_MARKER}\n{markdown}"}
        for comment in self._pages(f"{comments}?per_page=100"):
            if (comment["user"] or {}).get("login") == BOT and comment["body"].startswith(_MARKER):
                self._request("PATCH", f"{self._repository}/issues/comments/{comment['id']}", body)
                return
        self._request("POST", comments, body)

    def _pages(self, url: str) -> Iterator[Any]:
        while True:
            items, links = self._request("GET", url)
            yield from items
            following = re.search(r'<([^>]+)>;\s*rel="next"', links)
            # The token goes to the API and nowhere else.
            if not (following and following[1].startswith(f"{self._api}/")):
                return
            url = following[1]

    def _request(self, method: str, url: str, body: object = None) -> tuple[Any, str]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, content, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.load(response), response.headers.get("Link", "")
        except (OSError, ValueError) as error:
            raise JudgeFault(
                f"GitHub refused {method} {url}: {error}. Check the job's `permissions`."
            ) from error
