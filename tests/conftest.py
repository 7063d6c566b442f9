import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from trackproof.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fixtures():
    """The folder with the public data sets (`data/`) and reference values (`expected/`)."""
    folder = os.environ.get("TRACKPROOF_FIXTURES")
    if not folder:
        pytest.skip("set TRACKPROOF_FIXTURES to run the tests on public data sets")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        if "CI" in os.environ:
            pytest.fail("Chromium is not on PATH")
        pytest.skip("install Chromium to test the pages in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a file. Any request, script error, dialog or broken picture fails the test."""
    context = browser.new_context(offline=True)
    files, trouble = [], []

    def visit(path, width=1280, **media):
        files.append(path.resolve().as_uri())
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 800})
        tab.on("request", lambda asked: asked.url in files or trouble.append(asked.url))
        tab.on("pageerror", lambda error: trouble.append(error))
        # The page's own policy would stop a request, and say so here.
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        tab.emulate_media(**media)
        tab.goto(files[-1])
        assert tab.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert tab.locator("script").count() == 1
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield visit
    context.close()
    assert trouble == []
