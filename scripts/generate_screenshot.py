"""Takes the README's picture of the HTML report. It needs chromium and chromedriver on PATH.

Run it from the root of the repository: python -m scripts.generate_screenshot
"""

import subprocess
import sys
from base64 import b64decode
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.report.browsers import Browser

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "report.png"
ARGUMENTS = ["check", "examples/collect.onnxtxt", "--output-format", "html", "--isolated"]
WIDTH = 1160

if __name__ == "__main__":
    command = [sys.executable, "-m", "onnxdoctor", *ARGUMENTS, "--exit-zero"]
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        subprocess.run([*command, "--output-file", report], cwd=ROOT, check=True)
        with closing(Browser("chromium")) as page:
            page.open(report.as_uri(), WIDTH)
            height = page.area(page.find("article"))["bottom"] + 24
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": 1.5}
            options = {"clip": clip, "captureBeyondViewport": True}
            shot = page.driver.execute_cdp_cmd("Page.captureScreenshot", options)
    PICTURE.write_bytes(b64decode(shot["data"]))
