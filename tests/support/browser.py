"""Headless Chromium, which talks to nothing but the page that it is given."""

import os
from contextlib import contextmanager

from selenium import webdriver

from tests.support.programs import program

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    # It refuses to start as root with its sandbox on.
    for flag in _FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # With both programs named, Selenium never runs its manager, which downloads drivers and sends statistics.
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        yield browser


def visit(browser, url, width=1280, scheme="light"):
    device = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", device)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get(url)
