"""The leaderboard's web page, in real Chromium."""

import shutil

import pytest
from made_results import Contest
from playwright.sync_api import expect, sync_playwright

from dlcg.contest.result import Layer, Run

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
]
SOURCE = "\nfrom torch.nn import*\nm=lambda:Sequential(Flatten(),LazyLinear(10))"
MARKUP = "</pre><img src=x onerror=alert(1)>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def contest(tmp_path, home):
    contest = Contest(tmp_path)
    contest.add("your-name/plain.py", SOURCE, 45.0)
    contest.add("packed.py", "m='" + "日" * 40 + "'", 41.0)
    contest.add("deep.py", 119, 74.0)
    return contest


@pytest.fixture
def visit(browser, contest):
    """Open the page, and afterwards hold it to having asked for nothing and logged nothing."""
    file, pages, noise = contest.root / "page.html", [], []

    def visit(*arguments, **options):
        file.write_bytes(contest.leaderboard("--format", "html", *arguments).stdout_bytes)
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: noise.append(request.url))
        page.on("console", lambda message: message.type != "info" and noise.append(message.text))
        page.goto(file.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert set(noise) <= {file.as_uri()}


def holders(page):
    return page.locator(".record:visible button").all_inner_texts()


def open_entry(page, name):
    page.get_by_role("button", name=name).first.click()
    return page.get_by_role("dialog")


def test_record_holders_come_first_and_follow_the_unit(visit):
    page = visit("--by", "bytes")
    assert holders(page) == ["deep.py"] * 3 + ["plain.py"] * 2
    page.locator("label", has_text="Characters").click()
    assert holders(page) == ["deep.py"] * 3 + ["packed.py"] * 2
    expect(page.locator(".record:visible").last).to_contain_text("23 under the published 67")


def test_an_entry_shows_its_author_source_layers_and_loss(visit):
    sheet = open_entry(visit(), "plain.py")
    expect(sheet).to_contain_text("by your-name")
    assert sheet.locator("pre").text_content() == SOURCE
    colour = "element => getComputedStyle(element).color"
    keyword, name = (sheet.get_by_text(word, exact=True) for word in ("lambda", "Sequential"))
    assert keyword.evaluate(colour) != name.evaluate(colour)
    assert sheet.locator("td").all_inner_texts()[-1].strip() == "30,730"
    points = sheet.locator("polyline").get_attribute("points").split()
    assert (len(points), points[0], points[-1]) == (5, "0.0,0.0", "100.0,100.0")


def test_the_plot_has_tier_lines_the_frontier_and_the_published_records(visit):
    plot = visit().locator(".plot:visible")
    assert plot.locator(".plot-tier-line").count() == 5
    assert plot.locator(".plot-frontier use").count() == 3
    assert plot.locator(".plot-published use").count() == 5


def test_the_keyboard_is_enough(visit):
    page = visit()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert holders(page)[-1] == "plain.py"
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="submissions/deep.py")).to_be_visible()
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="deep.py").first).to_be_focused()


def test_dark_mode_turns_the_page_and_the_plot(visit):
    page = visit()

    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    assert brightness("body", "backgroundColor") > 200 > 128 > brightness(".plot text", "fill")
    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50 < 128 < brightness(".plot text", "fill")


def test_nothing_runs_off_a_phone_however_long(contest, visit):
    layers = (Layer("L" * 80, (100, 256, 30, 30), 123_456_789),)
    contest.add(f"{'a' * 90}/{'n' * 90}.py", 9000, 75.0, layers=layers, sandbox="none")
    page = visit(viewport={"width": 320, "height": 640}, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert open_entry(page, "nnn").evaluate("sheet => sheet.scrollWidth <= sheet.clientWidth")


def test_a_long_board_folds_and_keeps_every_entry(contest, visit):
    for number in range(12):
        contest.add(f"{number}.py", 200 + number, 35.0)
    board = visit().locator("#chars-30")
    assert board.get_by_role("button").count() == 10
    board.get_by_text("5 more").click()
    assert board.get_by_role("button").count() == 15


def test_users_text_stays_text(contest, visit):
    name = '<img src=x>/"><img src=x>.py'
    fields = {"layers": (Layer(MARKUP, (), 0),), "device": MARKUP}
    contest.add(name, f"#{MARKUP}", 99.0, **fields)
    contest.add("long.py", f"#{MARKUP}" * 200, None, message=MARKUP)
    page = visit()
    assert page.locator("img, script").count() == 0
    sheet = open_entry(page, "<img")
    expect(sheet.get_by_role("heading")).to_have_text(f"submissions/{name}")
    assert sheet.inner_text().count(MARKUP) == 3


@pytest.mark.parametrize("losses", [(), (2.3,), (2.3, 2.3)])
def test_a_loss_that_never_moves_is_no_trouble(contest, losses):
    contest.add("still.py", 20, 10.0, runs=(Run(0, 10.0, losses, "blueprint", 1),))
    html = contest.leaderboard("--format", "html").stdout
    assert ('points="0.0,0.0 100.0,0.0"' in html) == bool(losses)


def test_the_same_results_give_the_same_page(contest):
    assert len({contest.leaderboard("--format", "html").stdout for _ in range(2)}) == 1
