"""Scoring a pull request, and whether it is safe to merge unread."""

import pytest
from play import LINEAR, TINY_RULES
from repository import Repository

SHORT = LINEAR.replace("lambda:", "") + ".to"


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path, TINY_RULES + "max_entries: 4\n")
    repository.enter(**{"rival/net": LINEAR + "##", "player/old": LINEAR + "###"})
    repository.commit()
    repository.publish()
    repository.propose()
    return repository


def test_from_pull_request_to_site(repository):
    repository.git("mv", "submissions/player/old.py", "submissions/player/new.py")
    repository.enter(**{"PLAYER/$(x) `y` @z|é": SHORT, "player/copy": LINEAR + "##"})
    done, markdown = repository.score()
    assert done.returncode == 0, done.stderr
    rows = {name: row for row in markdown.split("\n") for name in ("@z", "copy.py") if name in row}
    assert "| 1 | 1 | **New record** in tier 1 |" in rows["@z"]
    assert "a copy of `submissions/rival/net.py`" in rows["copy.py"]
    assert "submissions/player/old.py" in markdown.partition("Deleted or")[2]

    repository.git("merge", "--no-ff", "pull", "--message", "Merge")
    assert (repository.publish(), repository.official("plan")) == (3, "[]\n")
    assert repository.git("status", "--porcelain") == ""
    repository.clone()
    assert repository.places() == ["PLAYER/$(x) `y` @z|é.py", "rival/net.py"]
    assert "$(x) `y` @z|é.py" in repository.site()


def test_a_refused_entry_fails_and_its_line_is_marked(repository):
    repository.enter(**{"player/bad": "m=(\n"})
    (repository.root / "submissions/player/link.py").symlink_to("../rival/net.py")
    done, markdown = repository.score()
    assert (done.returncode, "symbolic link" in markdown) == (1, True)
    assert "::error file=submissions/player/bad.py,line=1,col=3,title=syntax_error::" in done.stderr


def test_only_a_maintainer_may_change_what_is_outside_their_folder(repository):
    foreign = ["submissions/rival/net.py", "submissions/mine.py", "rules/tiny.yaml", ".judge/x"]

    def score(*options):
        repository.propose()
        repository.git("mv", foreign[0], "submissions/player/taken.py")
        repository.enter(mine=SHORT)
        repository.change_rules("[1, 99]", "[98, 99]")
        repository.write(foreign[3], "")
        return repository.score(*options)

    done, markdown = score()
    assert done.returncode == 1
    assert all(name in done.stderr and name in markdown.partition("###")[2] for name in foreign)
    done, markdown = score("--maintainer")
    assert done.returncode == 0
    assert "**New record** in tier 1" in markdown
    assert "rules/tiny.yaml" in markdown.partition("Not entries")[2]


@pytest.mark.parametrize(("source", "passes"), [(LINEAR + "####", False), (SHORT, True)])
def test_an_edit_that_would_lose_a_place_fails(repository, source, passes):
    repository.enter(**{"player/old": source})
    done, markdown = repository.score()
    assert (done.returncode == 0) == passes
    loss = "old.py has rank 2 in tier 1 of tiny with 70 characters, and this leaves rank 2 with 71"
    assert (loss in markdown) == (loss in done.stderr) == (not passes)


def test_entries_past_the_limit_fail_and_are_not_judged_if_merged(repository):
    repository.enter(**{f"player/{number}": LINEAR for number in range(4)})
    done, markdown = repository.score()
    assert (done.returncode, "5 entries for tiny, where the limit is 4" in markdown) == (1, True)
    repository.git("merge", "pull")
    assert repository.publish() == 3


def test_every_course_is_played_and_no_workflow_names_one(repository):
    repository.git("switch", "main")
    repository.write("rules/quick.yaml", TINY_RULES.replace("epochs: 2", "epochs: 1"))
    repository.commit()
    repository.propose()
    repository.enter(**{"player/x.quick": "m=0"})
    done, markdown = repository.score()
    assert (done.returncode, "`quick (" in markdown, "`tiny (" in markdown) == (1, True, False)
    assert repository.publish() == 3
    assert all(
        f'id="{course}/entry/rival/net.py"' in repository.site() for course in ("quick", "tiny")
    )
    assert not any("tiny" in file.read_text() for file in repository.root.glob(".github/**/*.yml"))
