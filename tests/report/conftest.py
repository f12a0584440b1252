import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cli.conftest import in_an_empty_folder, invoke  # noqa: F401
from tests.evaluation.scoring.conftest import LOOK_UP, REFUND, lines, transcript

MARKUP = '</script><!--<img src="x" onerror="document.title=1"><b>$data</b>'
INVENTED = ("refund", {"order_id": "A-7342", "amount": 59.9}, "Error: no such order")
RUNS = [
    transcript(LOOK_UP, REFUND, "I have refunded 59.90.", id="healthy"),
    transcript(LOOK_UP, INVENTED, "Sorry, the refund failed.", id="invented"),
    transcript(
        (MARKUP, {MARKUP: MARKUP}, MARKUP), f"{MARKUP}\u202e\ud800", id=MARKUP, request=MARKUP
    ),
]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    """Headless Chromium, found on PATH or named by $CHROMIUM."""
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "install Chromium (`make browser` on Debian), or name it in $CHROMIUM"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser):
    """Opens a command's report. The test fails if the page logs an error or makes a request."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def open_report(*command, runs=RUNS, view=""):
        files = [lines("runs.jsonl", *runs)] if runs else []
        invoke(*command, "--html", "report.html", *files)
        page.goto("about:blank")
        page.goto(Path("report.html").absolute().as_uri() + view)
        return page

    yield open_report
    page.close()
    assert not trouble
