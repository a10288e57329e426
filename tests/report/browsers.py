"""Drives the Chromium and the Firefox that are installed, with their networking off."""

import os
import shutil
import time

import pytest

webdriver = pytest.importorskip("selenium.webdriver")

CHROMIUM_FLAGS = [
    "--headless",
    "--hide-scrollbars",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
]
FIREFOX_PREFERENCES = {
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "general.smoothScroll": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}
# The page's security policy blocks every request, and this makes an attempt show in the console.
REPORT_REQUESTS = """() => addEventListener("securitypolicyviolation",
    (event) => console.error(`blocked: ${event.blockedURI}`))"""
# Each script that a test runs can use these.
HELPERS = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const shown = (selector, root) => all(selector, root).filter((e) => e.checkVisibility());
const area = (element) => element.getBoundingClientRect();
const args = arguments;
"""
PATIENCE = 20  # seconds


def _program(*names):
    """Selenium is always given the paths, since it would otherwise download the programs."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} is not on PATH"
    )


def _chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser")
    options.enable_bidi = True
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as whom its sandbox does not start
    for flag in [*CHROMIUM_FLAGS, "--no-sandbox"] if is_root else CHROMIUM_FLAGS:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.enable_bidi = True
    options.add_argument("-headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


class Browser:
    """One window. Elements are chosen by a CSS selector and a part of their text."""

    def __init__(self, name):
        self.name, self.complaints = name, []
        self.driver = {"chromium": _chromium, "firefox": _firefox}[name]()
        self.driver.script.add_console_message_handler(lambda m: self.complaints.append(m.text))
        self.driver.script.add_javascript_error_handler(lambda e: self.complaints.append(e.text))
        self.driver.script.pin(REPORT_REQUESTS)

    def close(self):
        """Selenium's `quit` closes its socket first, and then often waits ten seconds for it."""
        self.driver.execute("quit")
        self.driver.service.stop()

    def open(self, url, width=1280):
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": 800}
        )
        self.driver.get(url)
        return self

    def value(self, expression, *args):
        """That of a JavaScript expression, which has `args` and the HELPERS."""
        return self.driver.execute_script(f"{HELPERS} return ({expression})", *args)

    def find_all(self, selector, text="", within=None):
        """Those that are not hidden or folded away."""
        chosen = (
            "shown(args[0], args[2] ?? document).filter((e) => e.textContent.includes(args[1]))"
        )
        return self.value(chosen, selector, text, within)

    def find(self, selector, text="", within=None):
        found = self.find_all(selector, text, within)
        assert found, f"no {selector} with the text {text!r} is shown"
        return found[0]

    def texts(self, selector, within=None):
        chosen = "shown(args[0], args[1] ?? document).map((e) => e.textContent.trim())"
        return self.value(chosen, selector, within)

    def click(self, selector, text=""):
        element = self.find(selector, text)
        if not self.sees(element):
            self.value("args[0].scrollIntoView({ block: 'center' })", element)
        element.click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def area(self, element):
        return self.value("area(args[0]).toJSON()", element)

    def sees(self, element):
        """Whether the middle of its first line is on the screen, with nothing on top of it."""
        middle = "(({ x, y, width, height }) => [x + width / 2, y + height / 2])"
        point = f"...{middle}(args[0].getClientRects()[0])"
        return self.value(f"args[0].contains(document.elementFromPoint({point}))", element)

    def wait_for(self, read, expected):
        deadline = time.monotonic() + PATIENCE
        while read() != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        assert (found := read()) == expected, f"{found} is not {expected}"
