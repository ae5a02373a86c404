import pytest
from playwright.sync_api import sync_playwright

from tests.support.sandboxes import program


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    # No name resolves, so neither the browser nor a faulty page can reach a host.
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a folder's page from its file. The test fails if a page has had an error or broken its policy."""
    pages, complaints = [], []

    def opening(folder, query="", **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.goto((folder / "index.html").as_uri() + query)
        return page

    opening.complaints = complaints
    yield opening
    for page in pages:
        page.context.close()
    assert complaints == []
