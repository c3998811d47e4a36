"""The main things that a reader does, in Firefox and in WebKit. Selenium drives both."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from browsing import PATIENCE_MS, in_both, relay, report_of
from conversations import shop_run
from selenium import webdriver
from selenium.common.exceptions import JavascriptException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from traces import simple_run

pytestmark = pytest.mark.slow


def find(*names, install):
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{names[0]} is not on the PATH: install {install}"
    )


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = find("firefox-esr", "firefox", install="firefox-esr")
    options.add_argument("-headless")
    # No name resolves, so the browser's own services go nowhere.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(find("geckodriver", install="it from conda-forge"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit():
    """It has no headless mode, so it gets a display of its own."""
    path = find("WebKitWebDriver", install="webkit2gtk-driver")
    command = [find("Xvfb", install="xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as display:
        try:
            env = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(path, env=env)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            display.terminate()


class Reader:
    def __init__(self, driver, report):
        self.driver, self.report = driver, report

    def open(self, face, address):
        self.driver.get("about:blank")
        self.driver.get(self.report.link(face, address))
        self.sees("main article")

    def until(self, script, *arguments):
        wait = WebDriverWait(self.driver, PATIENCE_MS / 1000, 0.1, [JavascriptException])
        return wait.until(lambda driver: driver.execute_script(script, *arguments), str(arguments))

    def sees(self, selector, text=""):
        """The first such element, once the page's script has run."""
        script = """return document.readyState === "complete" && [...document.querySelectorAll(
            arguments[0])].find(each => each.textContent.includes(arguments[1]))"""
        return self.until(script, selector, text)

    def click(self, selector, text=""):
        target = self.sees(selector, text)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", target)
        target.click()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    team = {"architecture": "team", "task": "ship"}
    traces = [
        *(relay(name, name == "kept", **team) for name in ("kept", "lost-1", "lost-2")),
        simple_run("solo", task="ship"),
        shop_run("shop", True, task="shop"),
    ]
    with report_of(None, tmp_path_factory.mktemp("others"), traces) as report:
        yield report


@pytest.fixture(scope="module", params=[firefox, webkit])
def reader(request, report):
    with request.param() as driver:
        driver.set_window_size(1200, 800)
        yield Reader(driver, report)


@in_both
def test_from_the_overview_to_the_cause_and_the_comparison(reader, face):
    reader.open(face, "/")
    reader.sees(".chart .point")
    reader.click(".answer a", "lost fact")
    reader.sees("#matches", "2 of 5 runs")
    reader.click(".runs .id a", "lost-1")
    reader.sees("#evidence .fact", "oversized")
    reader.press("n")
    reader.sees(".eyebrow code", "lost-2")
    reader.press("c")
    reader.until("return document.activeElement.matches('.has-cause')")
    reader.press("d")
    assert reader.sees(".pair.first .fact").text == "oversized"


@in_both
def test_a_transcript_folds_and_back_returns_to_it(reader, face):
    reader.open(face, "/run?id=shop")
    assert reader.sees("#turn-6 strong").text == "shipped"
    assert reader.sees("#turn-5").size["height"] < 300
    reader.click("#turn-5 summary")
    assert reader.sees("#turn-5").size["height"] > 1000
    reader.click("#turn-7")
    top = reader.until("return scrollY")
    reader.press("v")
    reader.click("#tree .step", "get_order")
    reader.sees("#payload", '"A-1"')
    reader.driver.back()
    reader.sees("#turn-5 details[open]")
    reader.until("return Math.abs(scrollY - arguments[0]) < 2", top)
    assert reader.driver.switch_to.active_element.get_attribute("id") == "turn-7"


@in_both
def test_the_theme_switches_and_stays(reader, face):
    colour = "return getComputedStyle(document.body).backgroundColor"
    reader.open(face, "/runs")
    before = reader.until(colour)
    reader.click("#theme")
    reader.driver.refresh()
    reader.sees(".runs")
    assert reader.until(colour) != before


def test_a_note_is_written_by_keyboard(reader):
    tag = reader.driver.name.lower()
    reader.open("served", "/run?id=solo")
    reader.press("t", tag, Keys.ENTER)
    reader.sees("#notes .note .tag", tag)
    assert tag in reader.report.server.store.note("solo")["tag"]
    assert reader.driver.find_elements(By.CSS_SELECTOR, "#note-status.alarm") == []
