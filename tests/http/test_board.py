"""The board, in headless Chromium."""

import shutil

import pytest

from tests.support import tools
from tests.support.servers import daemon, data

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
REGISTRY = '[checks."unit/test"]\ncommand = "cat state.txt; grep -qx good state.txt"\n'


@pytest.fixture
def page(monkeypatch):
    tools.use(monkeypatch, "chromium", "playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser.new_page()
        browser.close()


def test_the_board_follows_the_fleet_and_shows_agents_text_as_text(project, page):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    main = project(REGISTRY, {"state.txt": "good\n"})
    broken = main.worktree("broken", {"state.txt": f"first line\n{'noise' * 10_000}\n{MARKUP}\n"})
    first, second = (main.worktree(name, {"both.txt": name}) for name in ("first", "second"))
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request))
    page.on("pageerror", lambda error: complaints.append(error))

    def column(title):
        return page.locator(".column", has=page.get_by_role("heading", level=2, name=title))

    with daemon(main.root) as api:
        page.goto(api.url)
        expect(page.locator("#notice")).to_contain_text("by the link")
        page.goto(api.board)
        expect(page.locator("#notice")).to_contain_text("No work yet")
        assert "key" not in page.url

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
    expect(page.locator("#connection")).to_have_text("Offline")

    key = api.board.partition("#key=")[2]
    assert not complaints and {each.method for each in requests} == {"GET"}
    assert all(
        each.url.startswith(api.url) and key not in each.url and not each.headers.get("referer") for each in requests
    )
