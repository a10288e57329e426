"""Follows docs/guide.md on the real model, step by step, and holds each output to what is shown."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support import ROOT, needs_recent_oracle

GUIDE = (ROOT / "docs/guide.md").read_text("utf-8")
STEPS = re.findall(r"^```(\w+)\n(.*?)^```", GUIDE, re.S | re.M)
STATIC = ("check", "infer")  # they run nothing, so their numbers are the same on every CPU


def without_measures(text):
    """With each number, bar and unit of time as one mark, and whatever the width of a column."""
    return " ".join(re.sub(r"\d[\d.,]*(e-\d+)?( m?s\b)?|[─▀-▏]+", "#", text).split())


def assert_shown(shown, printed, plain=str):
    rest = plain(printed)
    for excerpt in filter(None, map(plain, shown.split("...\n"))):
        assert excerpt in rest, printed
        rest = rest.partition(excerpt)[2]


@pytest.fixture
def downloaded():
    pytest.importorskip("torch", reason="the guide exports from PyTorch")
    transformers = pytest.importorskip("transformers", reason="the guide's model needs it")
    name = re.search(r'^name = "(.*)"', GUIDE, re.M)[1]
    try:
        transformers.AutoTokenizer.from_pretrained(name)
        transformers.AutoModel.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@needs_recent_oracle
@pytest.mark.filterwarnings("ignore")
def test_the_guide_can_be_followed(downloaded, doctor, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    script = {}
    for language, block in STEPS:
        if language == "python":
            capsys.readouterr()
            exec(block, script)
        elif language == "text":
            assert_shown(block, capsys.readouterr().out, without_measures)
        elif language == "toml":
            Path("onnxdoctor.toml").write_text(block, "utf-8")
        else:
            command, _, shown = block.partition("\n")
            words = shlex.split(command.removeprefix("$ onnxdoctor "), comments=True)
            done = doctor(*words)
            assert done.exit_code == command.endswith("# exits 1"), done.output
            assert_shown(shown, done.stdout, str if words[0] in STATIC else without_measures)


def test_output_that_differs_in_more_than_its_measures_is_noticed():
    shown = "error  4.2e-07 ██\n...\nRepaired.\n"
    assert_shown(shown, "error 0.5 █▏\nin 3 ms\nRepaired.\n", without_measures)
    for printed in ("error 0.5 █\nNot repaired.\n", "Repaired.\nerror 0.5 █\n"):
        with pytest.raises(AssertionError):
            assert_shown(shown, printed, without_measures)
