"""`dlcg leaderboard`, in the formats that need no browser."""

import csv
import io
import json
import subprocess
import sys

import pytest
from made_results import Contest
from markdown_it import MarkdownIt
from play import load_course

FOR_PEOPLE = ["table", "markdown", "html"]
FOR_SCRIPTS = ["json", "csv"]
PACKED = "m='" + "日" * 20 + "'"

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path / "contest")


def rows(contest, *arguments):
    return json.loads(contest.leaderboard("--format", "json", *arguments).stdout)


def test_an_entry_is_ranked_in_every_tier_that_it_reaches(contest):
    contest.add("your-name/long.py", 90, 40.0)
    contest.add("short.py", 60, 39.99)
    contest.add("weak.py", 10, 29.99)
    contest.add("broken.py", 5, None)
    assert [(row["tier"], row["rank"], row["author"]) for row in rows(contest)] == [
        (40, 1, "your-name"),
        (30, 1, "house"),
        (30, 2, "your-name"),
    ]
    assert rows(contest)[0] == {
        "tier": 40,
        "rank": 1,
        "entry": "submissions/your-name/long.py",
        "author": "your-name",
        "chars": 90,
        "bytes": 90,
        "accuracy": 40.0,
        "course": "classic",
        "practice": False,
        "sandbox": "landlock+seccomp",
        "validation": False,
        "time": None,
        "copy_of": None,
    }


def test_the_table_has_a_board_for_each_tier_and_then_the_rest(contest):
    contest.add("a.py", 90, 41.5)
    contest.add("b.py", 60, 35.0)
    contest.add("weak.py", 10, 12.0)
    contest.add("broken.py", 5, None)
    text = contest.leaderboard().stdout
    assert text[text.index("Tier 50%") :].splitlines() == [
        "Tier 50% (published record: 88)",
        "  Open: no entry has reached it.",
        "",
        "Tier 40% (published record: 83)",
        "  Rank  Chars  Bytes  Accuracy  Author  Entry",
        "     1     90     90    41.50%  house   submissions/a.py",
        "",
        "Tier 30% (published record: 67)",
        "  Rank  Chars  Bytes  Accuracy  Author  Entry",
        "     1     60     60    35.00%  house   submissions/b.py",
        "     2     90     90    41.50%  house   submissions/a.py",
        "",
        "Not ranked",
        "  Entry                  Why",
        "  submissions/broken.py  crashed",
        "  submissions/weak.py    below tier 30",
    ]


@pytest.mark.parametrize(("counting", "other"), [("chars", "bytes"), ("bytes", "chars")])
def test_the_course_picks_the_unit_and_by_overrides_it(tmp_path, counting, other):
    course = tmp_path / "own.yaml"
    text = load_course("classic").path.read_text()
    course.write_text(text.replace("counting: chars", f"counting: {counting}"))
    contest = Contest(tmp_path, str(course))
    contest.add("chars.py", PACKED, 35.0)
    contest.add("bytes.py", 40, 35.0)
    assert rows(contest)[0]["entry"] == f"submissions/{counting}.py"
    assert rows(contest, "--by", other)[0]["entry"] == f"submissions/{other}.py"
    assert "published" not in contest.leaderboard("--by", other).stdout


def test_csv_holds_the_same_rows_as_json(contest):
    contest.add("your-name/a, é.py", 90, 41.5)
    table = csv.DictReader(io.StringIO(contest.leaderboard("--format", "csv").stdout))
    assert list(table) == [
        {key: "" if value is None else str(value) for key, value in row.items()}
        for row in rows(contest)
    ]


@pytest.mark.parametrize("form", FOR_PEOPLE + FOR_SCRIPTS)
def test_a_stale_result_is_mentioned_and_never_ranked(contest, form):
    contest.add("kept.py", 90, 35.0)
    contest.add("edited.py", 10, 35.0)
    (contest.root / "submissions/edited.py").write_text("m=1")
    done = contest.leaderboard("--format", form)
    assert "the entry has changed" in (done.stdout if form in FOR_PEOPLE else done.stderr)
    assert ("edited.py" in done.stdout) == (form in FOR_PEOPLE)
    assert [(row["rank"], row["chars"]) for row in rows(contest)] == [(1, 90)]


@pytest.mark.parametrize("form", FOR_PEOPLE + FOR_SCRIPTS)
def test_a_damaged_file_is_named_and_the_rest_is_shown(contest, form):
    contest.add("kept.py", 90, 35.0)
    (contest.ledger.folder / "cut.json").write_text('{"format": 1, "ent')
    done = contest.leaderboard("--format", form)
    assert "cut.json is damaged" in done.stderr
    assert "kept.py" in done.stdout


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_a_result_judged_without_a_sandbox_is_marked(contest, form):
    contest.add("a.py", 90, 35.0)
    mark = "<mark>no sandbox" if form == "html" else "(no sandbox)"
    assert mark not in contest.leaderboard("--format", form).stdout
    contest.add("a.py", 90, 35.0, sandbox="none")
    assert mark in contest.leaderboard("--format", form).stdout


def test_a_practice_board_is_labelled_and_apart(tmp_path):
    practice = Contest(tmp_path, "practice")
    practice.add("a.py", 90, 35.0)
    for form in FOR_PEOPLE:
        assert "practice (generated images)" in practice.leaderboard("--format", form).stdout
    assert rows(practice)[0]["practice"] is True
    assert rows(Contest(tmp_path)) == []


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_an_empty_board_says_how_to_get_on_it(contest, form):
    assert "dlcg judge --rules classic" in contest.leaderboard("--format", form).stdout
    assert not (contest.root / "results").exists()


def test_names_stay_text(contest):
    contest.add("=1+1/<b>|@all\x1b[2J\n.py", 90, 35.0)
    assert "<b>|@all\\x1b[2J\\n.py" in contest.leaderboard().stdout
    assert ",'=1+1," in contest.leaderboard("--format", "csv").stdout
    html = MarkdownIt().enable("table").render(contest.leaderboard("--format", "markdown").stdout)
    assert "<td><code>submissions/=1+1/&lt;b&gt;</code>|<code>@all\\x1b" in html
    assert rows(contest)[0]["entry"] == "submissions/=1+1/<b>|@all\x1b[2J\n.py"


def test_only_the_table_follows_the_encoding_of_the_terminal(contest):
    contest.add("é日.py", 90, 35.0)
    assert b"\xe9\\u65e5.py" in contest.leaderboard(charset="latin-1").stdout_bytes
    for form in ("markdown", "html", *FOR_SCRIPTS):
        done = contest.leaderboard("--format", form, charset="latin-1")
        assert "é日.py".encode() in done.stdout_bytes


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"torch"}),
        ("leaderboard", {"torch", "numpy", "jinja2"}),
        ("leaderboard --format html", {"torch"}),
    ],
)
def test_showing_help_or_a_board_never_imports_torch(contest, arguments, unwanted):
    contest.add("a.py", 90, 35.0)
    command = [sys.executable, "-X", "importtime", "-m", "dlcg", *arguments.split()]
    done = subprocess.run(command, cwd=contest.root, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & unwanted
