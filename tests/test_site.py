"""The leaderboard's web page, in real browsers."""

import shutil
from datetime import UTC, datetime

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
MARKUP = "</pre></textarea></noscript></title><img src=x onerror=alert(1)>{{7*7}}&amp;"
PLAIN = "#classic/entry/your-name/plain.py"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    names = (request.param, f"{request.param}-browser", f"{request.param}-esr")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {request.param} on PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=program, args=QUIET)
        else:
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")


@pytest.fixture
def contest(tmp_path, home):
    contest = Contest(tmp_path)
    contest.add("your-name/plain.py", SOURCE, 45.0, time=datetime(2027, 1, 1, tzinfo=UTC))
    contest.add("packed.py", "m='" + "日" * 40 + "'", 41.0, unpacked="m=Sequential(GLU(),ELU()).to")
    contest.add("deep.py", 119, 74.0)
    return contest


@pytest.fixture
def visit(browser, contest):
    """Open the page, and afterwards hold it to having asked for nothing and logged nothing."""
    file, pages, noise = contest.root / "page.html", [], []

    def visit(address="", *arguments, **options):
        if options.get("java_script_enabled") is False and browser.browser_type.name == "firefox":
            pytest.skip("Playwright cannot turn Firefox's scripts off")
        file.write_bytes(contest.leaderboard("--format", "html", *arguments).stdout_bytes)
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(15_000)
        page.on("request", lambda request: noise.append(request.url.partition("#")[0]))
        page.on("console", lambda message: message.type != "info" and noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error.message))
        page.goto(file.as_uri() + address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert {each for each in noise if not each.startswith("data:")} <= {file.as_uri()}


def shown(page):
    return page.locator(".view:visible")


def holders(page):
    return page.locator(".record:visible .entry")


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    return shown(page)


BY_CHARS, BY_BYTES = (["deep.py"] * 3 + [name] * 2 for name in ("packed.py", "plain.py"))


@pytest.mark.parametrize("scripts", [True, False])
def test_every_view_has_an_address_and_back_stays_on_the_site(visit, scripts):
    page = visit(**{} if scripts else {"java_script_enabled": False})
    expect(holders(page)).to_have_text(BY_CHARS)
    follow(page, "Bytes")
    page.reload()
    expect(holders(page)).to_have_text(BY_BYTES)
    expect(follow(page, "plain.py")).to_contain_text("by your-name, at 2027-01-01 00:00 UTC")
    assert page.url.endswith(PLAIN)
    page.evaluate("history.back()")
    expect(holders(page)).to_have_text(BY_BYTES)


def test_an_address_outlives_a_change_to_the_board(contest, visit):
    contest.add("another/a.py", 20, 75.0)
    expect(shown(visit(PLAIN)).locator("h2")).to_have_text("submissions/your-name/plain.py")
    expect(holders(visit("#classic/entry/gone.py"))).to_have_text(["a.py"] * 5)


def test_the_page_opens_on_the_unit_asked_for(visit):
    expect(holders(visit("", "--by", "bytes"))).to_have_text(BY_BYTES)


def test_an_entry_shows_its_source_layers_and_loss(visit):
    sheet = shown(visit(PLAIN))
    assert sheet.locator("pre").text_content() == SOURCE
    colour = "element => getComputedStyle(element).color"
    keyword, name = (sheet.get_by_text(word, exact=True) for word in ("lambda", "Sequential"))
    assert keyword.evaluate(colour) != name.evaluate(colour)
    assert sheet.locator("td").all_inner_texts()[-1].strip() == "30,730"
    points = sheet.locator("polyline").get_attribute("points").split()
    assert (len(points), points[0], points[-1]) == (5, "0.0,0.0", "100.0,100.0")


def test_a_packed_record_can_be_read_and_found_and_is_not_set_against_ascii(visit):
    page = visit()
    assert page.evaluate("window.find('m=Sequential(GLU(),ELU')")
    expect(page.locator(".versus:visible").last).to_have_text(
        "In ASCII, 68: 1 over the published 67"
    )
    expect(follow(page, "packed.py").locator("pre").last).to_contain_text("m=Sequential(GLU(),")


def test_the_rules_are_given_and_the_words_explained(visit, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "our/contest")
    rules = follow(visit(), "Rules")
    for words in ("SGD with momentum 0.9", "median of 3 runs", "pull request", "The organisers"):
        expect(rules).to_contain_text(words)
    expect(rules.get_by_role("link")).to_have_attribute("href", "https://example.com/our/contest")


def test_an_author_finds_all_their_places_from_the_overall_standings(contest, visit):
    contest.add("Your-Name/weak.py", 9, 12.0)
    page = visit()
    rows = page.locator(".overall:visible tbody tr")
    expect(rows.locator("td:nth-child(3)")).to_have_text(["5,000.00", "1,294.12"])
    rows.last.get_by_role("link").click()
    expect(shown(page)).to_contain_text("By characters: rank 2 of 2, with 1,294.12 points")
    expect(shown(page)).to_contain_text("weak.py below tier 30")


def test_each_point_of_the_plot_is_named_and_opens(contest, visit):
    contest.add("beaten.py", 100, 33.0)
    page = visit()
    plot = page.locator(".plot:visible")
    parts = (".tier-line", ".frontier a", ".others a", ".published")
    assert [plot.locator(part).count() for part in parts] == [5, 3, 1, 5]
    assert (
        plot.locator(".others title").text_content() == "beaten.py by house: 100 characters, 33.00%"
    )
    plot.locator(".others circle").click()
    expect(shown(page).locator("h2")).to_have_text("submissions/beaten.py")


def test_the_keyboard_is_enough_to_open_copy_and_return(visit):
    page = visit()
    page.evaluate("navigator.clipboard.writeText = async text => window.copied = text; 0")
    link = page.get_by_role("link", name="plain.py").first
    link.focus()
    page.keyboard.press("Enter")
    expect(shown(page)).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Copied")).to_be_focused()
    assert page.evaluate("window.copied") == SOURCE
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_a_source_can_be_selected_with_no_script(visit):
    sheet = shown(visit(PLAIN, java_script_enabled=False))
    assert sheet.locator("textarea").input_value() == SOURCE
    expect(sheet.get_by_role("button")).to_have_count(0)


def test_dark_mode_turns_the_page_and_the_plot(browser, visit):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot set Firefox's colour scheme")
    page = visit()

    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    assert brightness("body", "backgroundColor") > 200 > 128 > brightness(".plot text", "fill")
    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50 < 128 < brightness(".plot text", "fill")


def test_on_a_phone_nothing_runs_off_no_number_breaks_and_the_way_back_stays(contest, visit):
    layers = (Layer("L" * 80, (100, 256, 30, 30), 123_456_789),)
    contest.add(f"{'a' * 90}/{'n' * 90}.py", 9000, 75.0, layers=layers, sandbox="none")
    page = visit(viewport={"width": 320, "height": 640})
    for name in ("Rules", "Bytes", "aaa", "nnn"):
        follow(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, name
    lines = """cell => [...cell.childNodes].filter(node => node.data).map(node => {
        const range = new Range(); range.setStart(node, 0);
        range.setEnd(node, node.data.trimEnd().length); return range.getClientRects().length})"""
    cells = shown(page).locator("td:nth-child(n+2)").all()
    assert [cell.evaluate(lines) for cell in cells] == [[1] * 4, [1]]
    shown(page).locator(".judged").scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="Back")).to_be_in_viewport()


def test_a_long_board_folds_and_keeps_every_entry(contest, visit):
    for number in range(12):
        contest.add(f"{number}.py", 200 + number, 35.0)
    board = visit().locator("[id='classic/chars/30']")
    assert board.locator(".entry:visible").count() == 10
    board.get_by_text("5 more").click()
    expect(board.locator(".entry:visible")).to_have_count(15)


@pytest.mark.parametrize("scripts", [True, False])
def test_users_text_stays_text(contest, visit, scripts):
    name = '<img src=x>/"><img src=x> #é%20.py'
    fields = {"layers": (Layer(MARKUP, (), 0),), "device": MARKUP, "unpacked": MARKUP}
    contest.add(name, f"#{MARKUP}", 99.0, **fields)
    contest.add("long.py", f"#{MARKUP}" * 200, None, message=MARKUP)
    page = visit(**{} if scripts else {"java_script_enabled": False})
    assert page.locator("img, body script").count() == 0
    sheet = follow(page, "#é")
    expect(sheet.locator("h2")).to_have_text(f"submissions/{name}")
    assert sheet.inner_text().count(MARKUP) == 4


@pytest.mark.parametrize("losses", [(), (2.3,), (2.3, 2.3)])
def test_a_loss_that_never_moves_is_no_trouble(contest, losses):
    contest.add("still.py", 20, 10.0, runs=(Run(0, 10.0, losses, "blueprint", 1),))
    html = contest.leaderboard("--format", "html").stdout
    assert ('points="0.0,0.0 100.0,0.0"' in html) == bool(losses)


def test_the_same_results_give_the_same_page(contest):
    assert len({contest.leaderboard("--format", "html").stdout for _ in range(2)}) == 1
