"""The board, in headless Chromium and Firefox."""

import importlib.util
import re
import shutil

import pytest

from gate.work.declaring import publish_intent
from tests.support import tools
from tests.support.firefox import firefox
from tests.support.servers import daemon, data

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
REGISTRY = '[checks."unit/test"]\ncommand = "cat state.txt; grep -qx good state.txt"\n'


@pytest.fixture(scope="module")
def browser():
    with pytest.MonkeyPatch.context() as monkeypatch:
        tools.use(monkeypatch, "chromium")
    if not importlib.util.find_spec("playwright"):
        tools.missing("playwright is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def test_the_board_follows_the_fleet_and_shows_agents_text_as_text(project, page):
    main = project(REGISTRY, {"state.txt": "good\n"})
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request))
    page.on("pageerror", lambda error: errors.append(error))

    def column(title):
        return page.locator(".column", has=page.get_by_role("heading", level=2, name=title))

    with daemon(main.root) as api:
        page.goto(api.url)
        expect(page.locator("#notice")).to_contain_text("by the link")
        page.goto(api.board)
        expect(page.locator("#notice")).to_contain_text("No work yet")
        expect(page.locator("#notice code").first).to_contain_text("foremerge task")
        assert "key" not in page.url

        broken = main.worktree("broken", {"state.txt": f"first line\n{'noise' * 10_000}\n{MARKUP}\n"})
        first, second = (main.worktree(name, {"both.txt": name}) for name in ("first", "second"))
        for worktree, operation in ((broken, "replace"), (main, "extend")):
            here, scope = {"worktree": str(worktree.root)}, {"kind": "symbol", "key": MARKUP, "operation": operation}
            data(api("register_agent", name=f"{operation} {MARKUP}", **here))
            data(api("publish_intent", summary=f"{MARKUP} {'w' * 150}\u202e", scopes=[scope], **here))
        for name, worktree in (("verify", broken), ("accept", second), ("land", first), ("land", second)):
            data(api(name, worktree=str(worktree.root)))

        expect(column("Accepted")).to_contain_text("Did not land: merge-conflict")
        expect(column("Landed")).to_contain_text("VERIFIED")
        expect(column("In progress")).to_contain_text("FAILED")
        expect(column("Planned").locator("h3")).to_have_text(f"{MARKUP} {'w' * 150}\\u202e")
        expect(page.locator(".conflict").first).to_contain_text("HIGH")
        expect(page.locator(".conflict code").first).to_contain_text("foremerge conflicts resolve cfl_")
        expect(page.locator(".need .tag")).to_have_text(["failed", "failed to land", "conflicting"])

        column("In progress").get_by_role("button", name="unit/test: failed").click()
        expect(page.locator("pre")).to_contain_text(MARKUP)
        assert page.locator("pre").text_content().startswith("first line")
        page.keyboard.press("Escape")
        column("Planned").locator("h3 button").click()
        expect(page.locator("dialog")).to_contain_text(f"symbol:{MARKUP}=extend")
        assert page.locator("main img, dialog img").count() == 0

        page.set_viewport_size({"width": 360, "height": 700})
        page.reload()
        expect(page.locator(".card")).to_have_count(4)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        expect(page.locator("#repository")).to_be_in_viewport()
    expect(page.locator("#connection")).to_have_text("Offline")

    key = api.board.partition("#key=")[2]
    assert not errors and {each.method for each in requests} == {"GET"}
    assert all(
        each.url.startswith(api.url) and key not in each.url and not each.headers.get("referer") for each in requests
    )


def test_cards_follow_their_worktrees_and_keep_the_focus(main, page):
    files = [f"file{number}.txt" for number in range(60)]
    plain, other = (main.worktree(name, dict.fromkeys(files, name)) for name in ("plain", "other"))
    red = main.worktree("red")
    red.write({"state.txt": "bad\n"})
    red.verify()

    def card(branch):
        return page.locator(".card", has=page.locator("p.ref", has_text=re.compile(f"^{branch}")))

    with daemon(main.root) as api:
        page.goto(api.board)
        expect(card("plain")).to_contain_text("No check has run")
        expect(card("plain").locator(".tag")).to_have_text(["conflicting", "conflicts with other"])
        expect(card("red")).to_have_class("card bad")
        card("red").get_by_role("button", name="FAILED", exact=True).click()
        expect(page.locator("dialog")).to_contain_text("grep -qx good state.txt")
        page.keyboard.press("Escape")
        expect(card("red").get_by_role("button", name="FAILED", exact=True)).to_be_focused()

        card("plain").locator("summary").press("Enter")
        page.keyboard.press("Tab")
        plain.verify()
        expect(page.locator(".column").nth(2)).to_contain_text("VERIFIED")
        expect(card("plain").get_by_role("button", name="Review")).to_be_focused()
        expect(card("plain").locator("li:visible")).to_have_text(sorted(files))

        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text("Review of plain")
        expect(page.locator("dialog")).to_contain_text("file59.txt  +1 -0")
        page.keyboard.press("Escape")

        main.git("worktree", "remove", other.root)
        plain.commit({"more.txt": "x"})
        expect(card("plain").locator(".tag")).to_have_text(["stale"])
        expect(card("plain").locator(".verdict")).to_have_text("VERIFIED (stale)")
        expect(page.locator(".column").nth(2).locator(".card")).to_have_count(0)

        page.locator(".need").get_by_role("button", name="red").click()
        page.locator("dialog").get_by_role("button", name="FAILED", exact=True).click()
        expect(page.locator("dialog code")).to_have_text(["foremerge verify"])


def test_search_older_cards_keys_and_a_stopped_daemon(main, workspace, page):
    for number in range(40):
        publish_intent(workspace, f"Plan number {number}.", [])
    with daemon(main.root) as api:
        page.goto(api.board)
        expect(page.locator(".card")).to_have_count(25)
        page.get_by_role("searchbox").fill("NUMBER 0.")
        expect(page.locator(".card h3")).to_have_text(["Plan number 0."])
        page.get_by_role("searchbox").clear()
        page.get_by_role("button", name="Show older (15)").click()
        expect(page.locator(".card")).to_have_count(40)

        tab = page.context.new_page()
        tab.goto(f"{api.url}/#key=wrong")
        expect(tab.locator("#notice")).to_contain_text("The key is wrong")
        tab.close()
        tab = page.context.new_page()
        tab.goto(api.url)
        expect(tab.locator("#connection")).to_have_text("Live")
        tab.close()
        page.locator(".card").last.scroll_into_view_if_needed()
    expect(page.locator("#updated")).to_contain_text("Last update")
    expect(page.locator("#columns")).to_have_css("opacity", "0.45")
    expect(page.locator(".card").first).not_to_be_in_viewport()
    for heading in (page.locator("#updated"), page.get_by_role("heading", name="Planned")):
        expect(heading).to_be_in_viewport()


def test_the_board_works_in_firefox(main, agent, tmp_path, monkeypatch):
    tools.use(monkeypatch, "firefox-esr")
    with daemon(main.root) as api, firefox(tmp_path / "profile") as browser:
        browser.send("Navigate", url=api.board)
        assert "No check has run" in browser.wait_for("document.querySelector('.card')?.innerText")
        browser.click(".card .review")
        assert "feature.txt" in browser.wait_for("document.querySelector('dialog[open]')?.innerText")
        browser.click("#close")
        agent.verify()
        browser.wait_for("document.querySelector('.card .verdict.good')")
        assert browser.wait_for("document.activeElement.dataset.key") == "review"
