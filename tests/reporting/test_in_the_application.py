"""The report inside the application, and the way to it and onward, in a real browser."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from nedelsky.app.desk import Desk
from nedelsky.app.guard import LOOPBACK, Guard
from nedelsky.app.pages import PAGES
from nedelsky.app.site import create_site
from nedelsky.cli.application import analyze_command


@pytest.fixture
def address(tmp_path):
    guard = Guard(0)
    server = make_server(LOOPBACK, 0, create_site(Desk(tmp_path, analyze_command), guard), threaded=True)
    guard.port = server.port
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield guard.address(guard.token)
    server.shutdown()
    server.server_close()


def test_a_lecturer_corrects_the_demo_and_moves_its_pass_mark(browser, address):
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page, complaints = context.new_page(), []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: complaints.append(str(event)))
        page.goto(address)
        page.get_by_role("button", name="Try the demo").click()
        page.get_by_role("button", name="Mark the exam").click()
        assert "Simulated exam" in page.frame_locator("iframe").locator("h1").inner_text()
        page.get_by_role("link", name="Key", exact=True).click()
        page.get_by_role("button", name="Change the key").click()
        assert "now pass" in page.locator("#changes").inner_text()

        page.set_viewport_size({"width": 390, "height": 800})
        page.get_by_role("link", name="Pass mark and grades").click()
        page.get_by_label("Move the pass mark").press("Home")
        expect(page.locator("#counts")).to_contain_text("300 of 300 pass")
        page.reload()
        expect(page.locator("#counts")).to_contain_text("300 of 300 pass")
        expect(page.get_by_text("Not saved yet")).to_be_visible()
        page.get_by_role("button", name="Save the marks").click()
        expect(page.get_by_text("Not saved yet")).to_be_hidden()
        for name in PAGES:
            page.goto(address.partition("?")[0] + name)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        assert "--pass-mark 0" in page.locator("#command").inner_text()
    assert complaints == []
