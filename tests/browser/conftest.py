"""Real browsers: Chromium through Playwright, and stock Firefox through Marionette."""

import shutil

import pytest


@pytest.fixture(scope="package")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH: apt install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(chromium):
    """Opens a page, and fails on any error in it or any request for something beyond `within`."""
    contexts, problems = [], []

    def open_page(address, within, **options):
        contexts.append(chromium.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        allowed = (within, "blob:")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and problems.append(said))
        page.on("request", lambda sent: sent.url.startswith(allowed) or problems.append(sent.url))
        page.goto(address)
        page.wait_for_selector("main[aria-busy=false]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


class Firefox:
    """The few things that the tests do in Firefox, with real keys and a real pointer."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.navigate(address)
        self.wait_for("main[aria-busy=false]")

    def wait_for(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.wait_for(selector).click()

    def press(self, *keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def drag(self, *points):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*map(round, points[0])).pointer_down()
        for point in points[1:]:
            mouse.pointer_move(*map(round, point))
        mouse.pointer_up().perform()

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("needs firefox-esr on PATH: apt install firefox-esr")
    log = str(tmp_path_factory.mktemp("firefox") / "gecko.log")
    driver = marionette.Marionette(bin=program, headless=True, port=0, gecko_log=log)
    driver.start_session()
    driver.timeout.implicit = 60
    driver.set_window_rect(width=1366, height=900)
    yield Firefox(driver)
    driver.quit(in_app=False)
    driver.cleanup()
