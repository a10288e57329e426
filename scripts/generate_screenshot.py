"""Takes the README's picture of the HTML report. It needs playwright, and chromium on PATH."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "report.png"
ARGUMENTS = ["check", "examples/collect.onnxtxt", "--output-format", "html", "--isolated"]
WIDTH = 1160

if __name__ == "__main__":
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    command = [sys.executable, "-m", "onnxdoctor", *ARGUMENTS, "--exit-zero"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, check=True, text=True).stdout
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        size = {"width": WIDTH, "height": 1000}
        page = browser.new_page(viewport=size, device_scale_factor=1.5, offline=True)
        page.set_content(report)
        card = page.locator("article").bounding_box()
        bottom = card["y"] + card["height"] + 24
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
