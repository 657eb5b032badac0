"""The comment step, against a loopback stand-in for GitHub's API."""

import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from made_results import Contest
from play import invoke

from dlcg.contest.standings import Standing
from dlcg.hosting.comment import as_markdown
from dlcg.hosting.github import GitHub, annotation
from dlcg.hosting.preview import Preview, Score, Scores
from dlcg.text import for_terminal

BOT = {"login": "github-actions[bot]"}


def preview(entries):
    standing = Standing(30, 2, 3, "chars")
    scores = [Score(name, "ok", "", None, 64, 64, 36.5, 30, standing, []) for name in entries]
    return msgspec.convert(
        msgspec.to_builtins(Preview([Scores("classic", scores)], [], [])), Preview
    )


@pytest.fixture
def github(serve, monkeypatch):
    by = {"user": {"login": "Player"}, "base": {"ref": "main"}}
    pulls = [{"number": number, "head": {"sha": f"sha{number}"}, **by} for number in range(1, 251)]
    pushes = [{"after": f"sha{n}", "timestamp": f"2027-01-0{n}T00:00:00Z"} for n in (3, 2, 1)]
    files, role, statuses = [{"filename": "submissions/player/a.py"}], {"role_name": "write"}, []
    objects = {"/compare/main...sha222": {"files": files}, "/collaborators/Player/permission": role}
    # Someone has typed the marker, and some accounts are deleted.
    comments = [
        {"id": n, "user": {"login": "player"} if n % 2 else None, "body": "<!-- dlcg scores -->"}
        for n in range(130)
    ]

    class Handler(BaseHTTPRequestHandler):
        def answer(self, content, link=None):
            allowed = self.headers["Authorization"] == "Bearer made-up"
            self.send_response(200 if allowed else 401)
            if link:
                self.send_header("Link", link)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def body(self):
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def do_GET(self):
            url = urlsplit(self.path)
            query = {key: values[0] for key, values in parse_qs(url.query).items()}
            size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
            listing = url.path.removeprefix("/repos/our/contest").removeprefix("/repositories/7")
            if listing in objects:
                return self.answer(objects[listing])
            items = {"/pulls": pulls, "/issues/222/comments": comments, "/activity": pushes}[
                listing
            ]
            link = f"<{address}/repositories/7{listing}?per_page={size}&page="
            links = [f'{link}{page - 1}>; rel="prev"'] if page > 1 else []
            links += [f'{link}{page + 1}>; rel="next"'] if page * size < len(items) else []
            self.answer(items[(page - 1) * size : page * size], ", ".join(links))

        def do_POST(self):
            if self.path == "/repos/our/contest/statuses/sha222":
                statuses.append(self.body()["state"])
                return self.answer({})
            assert self.path == "/repos/our/contest/issues/222/comments"
            comments.append({"id": len(comments), "user": BOT} | self.body())
            self.answer(comments[-1])

        def do_PATCH(self):
            comment = comments[int(self.path.removeprefix("/repos/our/contest/issues/comments/"))]
            comment |= self.body()
            self.answer(comment)

    address = serve(Handler)
    monkeypatch.setenv("GITHUB_API_URL", address)
    monkeypatch.setenv("GITHUB_REPOSITORY", "our/contest")
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    return SimpleNamespace(comments=comments, files=files, role=role, statuses=statuses)


@pytest.fixture
def post(tmp_path):
    def posting(content, commit="sha222"):
        (tmp_path / "report.json").write_bytes(msgspec.json.encode(content))
        return invoke("report", tmp_path / "report.json", "--comment-on", commit, "--gate")

    return posting


def test_one_comment_is_made_and_then_updated(github, post):
    assert post(preview(["first.py"])).exit_code == post(preview(["second.py"])).exit_code == 0
    assert len(github.comments) == 131
    assert [each["user"] for each in github.comments if "second.py" in each["body"]] == [BOT]
    assert "3 characters behind the record" in github.comments[-1]["body"]


def test_an_outdated_commit_or_a_forged_report_posts_nothing(github, post):
    assert post(preview(["a.py"]), commit="outdated").exit_code == 0
    assert post({"course": 1}).exit_code == 2
    assert len(github.comments) == 130


def test_a_passing_report_does_not_hide_a_change_outside_the_authors_folder(github, post):
    post(preview(["a.py"]))
    github.files.append({"filename": "submissions/player/b.py", "previous_filename": "README.md"})
    post(preview(["a.py"]))
    assert "Not safe to merge" in github.comments[-1]["body"]
    assert invoke("official", "maintainer", "Player").stdout == "false\n"
    github.role["role_name"] = "maintain"
    post(preview(["a.py"]))
    assert github.statuses == ["success", "failure", "success"]


def test_with_no_report_the_old_scores_leave_the_comment(github, post, tmp_path):
    post(preview(["a.py"]))
    invoke("report", tmp_path / "none.json", "--comment-on", "sha222", "--gate")
    assert "No scores" in github.comments[-1]["body"]
    assert (len(github.comments), github.statuses[-1]) == (131, "failure")


def test_the_times_of_pushes_are_read_back_to_a_known_commit(github):
    pushes = GitHub().pushes("main", {"sha1"})
    assert {commit: time.day for commit, time in pushes.items()} == {"sha3": 3, "sha2": 2}


def test_a_refused_token_is_explained_and_not_shown(github, post, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    done = post(preview(["a.py"]))
    assert (done.exit_code, "401" in done.stderr, "expired" in done.output) == (3, True, False)


def test_a_comment_fits_githubs_limit():
    text = as_markdown(preview([f"{'長' * 200}{number}.py" for number in range(2000)]))
    assert len(text) < 65_536
    assert "more." in text


def test_users_text_is_no_workflow_command(tmp_path):
    result = Contest(tmp_path).result("a,b::c%\n.py", 9, None, message="x\n::stop-commands::%0A")
    assert annotation(result) == (
        "::error file=submissions/a%2Cb%3A%3Ac%25%0A.py,line=1,title=crashed"
        "::x\\n::stop-commands::%250A"
    )
    assert for_terminal("  ::error::x ##[error]y") == "  : :error::x ## [error]y"
