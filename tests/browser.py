"""A real browser for tests: the system's Chromium, driven by Playwright.

with browse(width=375) as page:
    page.goto(report.as_uri())
    assert page.inner_text("h1") == "Backtest"
    assert not overflows(page)
"""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import need


@contextmanager
def browse(origin="file://", width=1280, height=900, refusals=False, **options):
    """Yield a page. A request outside `origin` is never sent, and fails the test.

    So does a failed request, a dialog, or an error on the console, which is where the browser
    reports a breach of the content security policy. With `refusals`, a reply of 4xx does not.
    `options` are those of Playwright's `new_page`, such as `color_scheme="dark"`.
    """
    faults = []

    def screen(route):
        if route.request.url.startswith(origin.rstrip("/") + "/"):
            route.continue_()
        else:
            faults.append(f"outside request: {route.request.url}")
            route.abort()

    def note_message(message):
        refused = refusals and "responded with a status of 4" in message.text
        if message.type == "error" and not refused:
            faults.append(f"console error: {message.text}")

    def note_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    program = need("chromium")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.context.route("**/*", screen)
        page.on("console", note_message)
        page.on("dialog", note_dialog)
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        page.on("requestfailed", lambda request: faults.append(f"failed request: {request.url}"))
        yield page
    assert not faults, "\n".join(faults)


def overflows(page):
    """Say whether the page as a whole scrolls sideways."""
    page.wait_for_load_state()  # or it may be measured before its stylesheet has come
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
