import os
import shutil
import subprocess

import click
import pytest

from onnxdoctor.cli.main import COMMANDS, program
from scripts.generate_man_pages import FOLDER, pages


def run(tool, *args):
    if shutil.which(tool) is None:
        pytest.skip(f"{tool} is not installed")
    environment = os.environ | {"MANWIDTH": "80", "LC_ALL": "C"}
    done = subprocess.run([tool, *args], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_pages_are_up_to_date():
    committed = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert committed == pages(), "run `make docs`"
    assert len(committed) == len(COMMANDS) + 1


def test_groff_has_no_warning():
    for page in FOLDER.iterdir():
        assert run("groff", "-man", "-ww", "-z", "-Tutf8", page) == ""


def test_mandoc_has_no_warning():
    assert run("mandoc", "-Tlint", "-Wwarning", *FOLDER.iterdir()) == ""


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_man_shows_each_option_with_examples_and_exit_statuses(name):
    text = run("man", FOLDER / (f"onnxdoctor-{name}".rstrip("-") + ".1"))
    if "minimized" in text:
        pytest.skip("this system has a stub in place of man")
    command = program.get_command(click.Context(program), name) or program
    shown = (p for p in command.params if isinstance(p, click.Option) and not p.hidden)
    options = [opt for p in shown for opt in p.opts]
    plain = click.unstyle(text)
    for part in ("SYNOPSIS", "EXIT STATUS", "EXAMPLES", f"onnxdoctor {name}", *options):
        assert part in plain
