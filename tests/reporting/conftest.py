"""One real browser for all the pages' tests."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ["chromium", "google-chrome"])), None
    )
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium on the PATH, or in $CHROMIUM.")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)
