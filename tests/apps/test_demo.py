"""The demo, in a real browser."""

import contextlib
import re
import shutil
import socket

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from actionlab.apps.cli import main

pytestmark = pytest.mark.smoke
FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking"]
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def test_a_busy_port_is_refused(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["demo", "--port", str(busy.getsockname()[1])]) == 1
    assert "Choose another with --port" in capsys.readouterr().err


@contextlib.contextmanager
def demo_page(command, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = command(folder, "actionlab", "demo", "--port", port, wait=False)
    try:
        next(line for line in server.stdout if f"http://127.0.0.1:{port}" in line)
        listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = browser.new_page(viewport={"width": 1000, "height": 760})
            page.set_default_timeout(90_000)
            page.goto(f"http://127.0.0.1:{port}")
            yield page
    finally:
        server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_driving_pushing_and_changing_policy(command, tmp_path):
    with demo_page(command, tmp_path) as page:

        def status_becomes(pattern):
            expect(page.locator("input:disabled")).to_have_value(re.compile(pattern), timeout=90_000)

        status_becomes(r"^0\.[45]\d m/s")
        expect(page.get_by_text("Control rate [Hz]")).to_be_visible()
        page.screenshot(path=tmp_path / "evobot.png")
        page.get_by_role("button", name="Stop").click()
        status_becomes(r"^-?0\.0\d m/s")
        page.get_by_role("button", name="Push").click()
        status_becomes("1 push")
        page.get_by_role("button", name="Reset").click()
        status_becomes(r"real time$")
        page.get_by_role("combobox", name="Policy").click()
        page.get_by_role("option", name="go1", exact=True).click()
        expect(page.get_by_text("Left [m/s]")).to_be_visible(timeout=90_000)
        status_becomes(r"^0\.[456]\d m/s")
        page.screenshot(path=tmp_path / "go1.png")
