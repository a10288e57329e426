import re
import shlex
from importlib.metadata import version

import click
import pytest

from onnxdoctor import __version__
from onnxdoctor.cli.main import COMMANDS, program
from onnxdoctor.cli.manual import EXAMPLES
from tests.support import spawn


def command(name):
    return program.get_command(click.Context(program), name)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_every_option_in_a_group_and_an_example(doctor, name):
    text = doctor(name, "--help", terminal_width=78).stdout
    options, examples = text.split("\nExamples:\n")
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", options, re.MULTILINE)
    shown = (p for p in command(name).params if isinstance(p, click.Option) and not p.hidden)
    declared = [max(p.opts, key=len) for p in shown]
    assert sorted(listed) == sorted([*declared, "--help"])
    assert "\nReport:\n  --output-format" in options
    assert f"onnxdoctor {name} " in examples
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_are_commands_that_parse(save, name):
    for _, arguments in EXAMPLES[name]:
        first, *words = shlex.split(arguments)
        for word in words:
            if re.search(r"\.(onnx|json|npz)$", word):
                save(b"", word)
        assert command(first).make_context(first, words).info_name == name


def test_the_version_names_the_libraries(doctor):
    libraries = f"onnx {version('onnx')}, onnxruntime {version('onnxruntime')}"
    assert doctor("--version").stdout.startswith(f"onnxdoctor {__version__} ({libraries}, Python 3")


@pytest.mark.parametrize("args", ["--help", "check --help", "run --help", "--version"])
def test_help_imports_nothing_heavy(args):
    outcome = spawn(*args.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}, text=True)
    imported = {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}
    assert "click" in imported
    heavy = {"onnxdoctor.model", "onnxdoctor.inference", "onnx", "onnxruntime", "numpy", "rich"}
    assert (outcome.returncode, heavy & imported) == (0, set())
