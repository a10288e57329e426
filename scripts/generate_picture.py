"""Draws the README's picture from a real run."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "infer.svg"
ARGUMENTS = ["infer", "examples/unet.onnxtxt"]

# rich's own template loads a font from the network.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def picture() -> str:
    terminal = {"COLUMNS": "80", "FORCE_COLOR": "1", "TERM": "xterm", "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "onnxdoctor", *ARGUMENTS, "--isolated"],
        cwd=ROOT,
        env={k: v for k, v in os.environ.items() if k != "NO_COLOR"} | terminal,
        capture_output=True,
        check=True,
    )
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text(f"$ onnxdoctor {' '.join(ARGUMENTS)}"))
    console.print(Text.from_ansi(done.stdout.decode().rstrip()))
    return console.export_svg(title="", theme=MONOKAI, code_format=TEMPLATE, unique_id="doctor")


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8", newline="\n")
