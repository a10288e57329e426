"""Runs the manual's commands, and writes their real output into its `console` blocks.

Usage: generate_doc_outputs.py [PAGE...]. The default is every page but the guide, which needs
PyTorch and a download. The tests follow the pages with the same code.

A block shows the whole output, or excerpts with a line of `...` for what is left out. To show the
whole output of a command, leave its block empty. An excerpt that the command no longer prints is
reported and left as it is, unless it is the start of the output.
"""

import contextlib
import re
import runpy
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from onnxdoctor.cli.main import program

ROOT = Path(__file__).resolve().parent.parent
README, GUIDE = ROOT / "README.md", ROOT / "docs" / "guide.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
GAP = "...\n"
TIME = r"[\d.]+\s+[mµ]?s\b"
# What a run computes also depends on the processor: fractions, percentages and their bars.
MEASURE = rf"{TIME}|\d+\.\d+(?:e[-+]\d+)?%?|\d+%|[▁-▏]+"
COMMANDS_THAT_RUN_NOTHING = ("check", "infer", "explain")


class Step(NamedTuple):
    """One command of a page, after it has run."""

    line: str  # as the page has it
    shown: str | None  # None in an `sh` block, which shows no output
    printed: str
    status: int

    @property
    def has_stated_status(self) -> bool:
        """A command must exit 0, unless its comment says that it exits 1."""
        return self.status == int("# exits 1" in self.line)

    @property
    def varying(self) -> str:
        """The pattern of what may differ between the page and a run."""
        return TIME if arguments(self.line)[0] in COMMANDS_THAT_RUN_NOTHING else MEASURE


def arguments(line: str) -> list[str]:
    return shlex.split(line.partition("onnxdoctor ")[2], comments=True)


def run(line: str, shown: str | None = None) -> Step:
    done = CliRunner().invoke(
        program, arguments(line), env={"COLUMNS": "80"}, catch_exceptions=False
    )
    return Step(line, shown, done.stdout or done.stderr, done.exit_code)


def follow(page: Path) -> Iterator[Step]:
    """Does what a reader of the page would do, starting in the empty working folder."""
    shutil.copytree(ROOT / "examples", "examples")
    is_in_playground = page not in (README, GUIDE)
    if is_in_playground:
        runpy.run_path("examples/make_playground.py", run_name="__main__")
    python_names: dict[str, object] = {}
    with contextlib.chdir("playground" if is_in_playground else "."):
        for language, block in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(block, python_names)
            elif language == "toml":
                Path("onnxdoctor.toml").write_text(block, "utf-8")
            elif language == "sh":
                yield from map(run, re.findall(r"^onnxdoctor .*", block, re.M))
            elif language == "console":
                yield run(*block.split("\n", 1))


def pattern(excerpt: str, varying: str) -> str:
    """Matches the excerpt as whole lines, however they are wrapped and their columns padded."""
    pieces = re.split(rf"({varying}|─+|\s+)", excerpt.strip())
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            pieces[index] = re.escape(piece)
        elif piece.isspace():
            pieces[index] = r"\s+"
        else:
            pieces[index] = "─+" if "─" in piece else f"(?:{varying})"
    return rf"^ *{''.join(pieces)} *\n"


def find(excerpts: list[str], printed: str, varying: str) -> list[str | None]:
    """The printed lines that each excerpt stands for, in order, or None where there are none."""
    found: list[str | None] = []
    position = 0
    for index, excerpt in enumerate(excerpts):
        start = r"\A" if index == 0 else ""
        end = r"\Z" if index == len(excerpts) - 1 else ""
        if not excerpt and len(excerpts) > 1:  # the block begins or ends with a gap
            found.append("")
        elif match := re.compile(start + pattern(excerpt, varying) + end, re.M).search(
            printed, position
        ):
            found.append(match[0])
            position = match.end()
        else:
            found.append(None)
    return found


def is_real(shown: str, printed: str, varying: str) -> bool:
    return None not in find(shown.split(GAP), printed, varying)


def refreshed(shown: str, printed: str) -> str:
    """The block with today's output. It is left alone if only its times differ."""
    excerpts = shown.split(GAP)
    if is_real(shown, printed, TIME):
        return shown
    if len(excerpts) == 1:
        return printed
    found = find(excerpts, printed, MEASURE)
    if found[0] is None:
        paragraphs = excerpts[0].count("\n\n") + 1
        found[0] = "\n\n".join(printed.split("\n\n")[:paragraphs]).rstrip("\n") + "\n"
    return GAP.join(new or old for new, old in zip(found, excerpts, strict=True))


def refresh(page: Path) -> bool:
    """Rewrites the page, and says whether all of it is now true."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        steps = list(follow(page))
    text, is_true = page.read_text("utf-8"), True
    for step in steps:
        holds = step.has_stated_status
        if holds and step.shown is not None:
            new = refreshed(step.shown, step.printed)
            text = text.replace(f"{step.line}\n{step.shown}```", f"{step.line}\n{new}```")
            holds = holds and is_real(new, step.printed, step.varying)
        if not holds:
            print(f"{page.name}: `{step.line}` exits {step.status} and prints:\n{step.printed}")
            is_true = False
    page.write_text(text, "utf-8", newline="\n")
    return is_true


def has_steps(page: Path) -> bool:
    steps = r"^(\$ onnxdoctor |```(python|toml)$)|^```sh\n(?:(?!```).*\n)*?onnxdoctor "
    return re.search(steps, page.read_text("utf-8"), re.M) is not None


QUICK_PAGES = [page for page in PAGES if page != GUIDE and has_steps(page)]

if __name__ == "__main__":
    chosen = [Path(name).resolve() for name in sys.argv[1:]] or QUICK_PAGES
    untrue = [page.name for page in chosen if not refresh(page)]
    sys.exit(f"Edit these by hand: {', '.join(untrue)}" if untrue else 0)
