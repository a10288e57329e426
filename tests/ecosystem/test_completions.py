"""Each script in its real shell: bash and zsh at a terminal, and fish through `complete -C`."""

import os
import shlex
import shutil
import subprocess

import pytest

from scripts.generate_completions import FOLDER, scripts

# What is typed before Tab, and what must stand there after it.
CASES = {
    "che": "check",
    "--vers": "--version",
    "check --write-b": "check --write-baseline",
    "check --output-format sa": "check --output-format sarif",
    "infer --output-format=jun": "infer --output-format=junit",
    "check --select transpose-p": "check --select transpose-perm",
    "check --ignore cycle,transpose-p": "check --ignore cycle,transpose-perm",
    "explain sequence-e": "explain sequence-elem-type",
    "check --fix mod": "check --fix model.onnx",  # and not model.txt
    "run UP": "run UPPER.ONNX",
    "diff model.onnx wi": "diff model.onnx 'with space.onnxtxt'",
    "reduce zo": "reduce zoo/",
    "infer zoo/": "infer zoo/inner.onnx",
    "check --config sett": "check --config settings.toml",
    "explain --wei": "explain --wei",  # another command's option
}
FILES = "model.onnx:model.txt:UPPER.ONNX:with space.onnxtxt:zoo/inner.onnx:zoo/x.py:settings.toml"

SCRIPT = shlex.quote(str(FOLDER))
ZSH = "bindkey -e; autoload -U compinit"
SETUPS = {
    "bash": ("bash --norc --noprofile", f"source {SCRIPT}/onnxdoctor.bash"),
    "zsh": ("zsh -f", f"fpath=({SCRIPT} $fpath); {ZSH}; compinit -uD"),
    "zsh, sourced": ("zsh -f", f"{ZSH}; compinit -uD; source {SCRIPT}/_onnxdoctor"),
}


@pytest.fixture
def shell(save, folder):
    for name in FILES.split(":"):
        save(b"", name)

    def environment(name):
        if shutil.which(name) is None or os.name != "posix":
            pytest.skip(f"{name} is not installed")
        return {"PATH": os.environ["PATH"], "HOME": str(folder / "zoo"), "TERM": "dumb"}

    return environment


def test_the_scripts_are_up_to_date():
    committed = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert committed == scripts(), "run `make docs`"


@pytest.mark.parametrize("name", SETUPS)
def test_tab_completes(shell, name):
    command, setup = SETUPS[name]
    environment = shell(command.split()[0])
    import pexpect

    completed = {}
    with pexpect.spawn(command, env=environment, encoding="utf-8", timeout=60) as terminal:
        terminal.delaybeforesend = None
        terminal.sendline(f"{setup}; onnxdoctor() {{ printf '%s|' GOT \"$@\" END; }}; onnxdoctor")
        terminal.expect_exact("GOT|END|")
        for typed in CASES:
            terminal.send(f"onnxdoctor {typed}\t\n")
            terminal.expect(r"GOT\|(.*)\|END\|")
            completed[typed] = shlex.join(terminal.match[1].split("|"))
    # zsh takes the slash of a folder back at the end of a line.
    assert completed == CASES | ({} if name == "bash" else {"reduce zo": "reduce zoo"})


def test_fish_completes(shell):
    environment = shell("fish")
    asked = "; ".join(f"complete -C 'onnxdoctor {typed}'; echo END" for typed in CASES)
    answers = subprocess.run(
        ["fish", "--no-config", "-c", f"source {SCRIPT}/onnxdoctor.fish; {asked}"],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    completed = {}
    for typed, answer in zip(CASES, answers.stdout.split("END\n"), strict=False):
        *before, last = typed.split()
        offered = [line.partition("\t")[0] for line in answer.splitlines()]
        offered = [word for word in offered if word.startswith(last)]  # it adds fuzzy matches
        completed[typed] = shlex.join([*before, *(offered or [last])])
    assert completed == CASES
    assert answers.stderr == ""
