"""Writes completions/ from the command line's own definition.

The scripts are static, so pressing Tab never starts Python.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from onnxdoctor.cli.main import program
from onnxdoctor.commands.kinds import MODEL_SUFFIXES
from onnxdoctor.core import catalogue

FOLDER = Path(__file__).resolve().parent.parent / "completions"
TEMPLATES = Path(__file__).with_name("templates")
NOTICE = "# Generated from the command line by `make docs`; do not edit."
EXTENSIONS = [suffix.removeprefix(".") for suffix in MODEL_SUFFIXES]
RULES = tuple(catalogue.selectors())


class Values(NamedTuple):
    kind: str  # words, rules, rule-list, models, files or text
    words: tuple[str, ...] = ()


class Option(NamedTuple):
    names: list[str]
    help: str
    values: Values | None  # None for a flag
    repeats: bool


class Command(NamedTuple):
    name: str
    help: str
    options: list[Option]
    arguments: Values


def _values(parameter: click.Parameter) -> Values:
    argument = isinstance(parameter, click.Argument)
    if isinstance(parameter.type, click.Path | click.File):
        return Values("models" if argument else "files")
    words = tuple(item.value for item in parameter.shell_complete(click.Context(program), ""))
    if words == RULES or parameter.metavar == "RULE":
        return Values("rule-list" if parameter.multiple else "rules")
    if words:
        return Values("words", words)
    takes_path = re.match("FILE|DIR|FOLDER", parameter.metavar or "")
    return Values("models" if argument else "files" if takes_path else "text")


def _describe(command: click.Command) -> Command:
    parameters = command.get_params(click.Context(command, **program.context_settings))
    options = [
        Option(
            sorted([*p.opts, *p.secondary_opts], key=len),
            (p.help or "").partition("  [")[0].removesuffix("."),
            None if p.is_flag or p.count else _values(p),
            p.multiple,
        )
        for p in parameters
        if isinstance(p, click.Option) and not p.hidden
    ]
    arguments = (_values(p) for p in parameters if isinstance(p, click.Argument))
    summary = command.get_short_help_str(200).removesuffix(".")
    return Command(command.name or "", summary, options, next(arguments, Values("text")))


def _commands() -> list[Command]:
    ctx = click.Context(program)
    return [_describe(program.get_command(ctx, name)) for name in program.list_commands(ctx)]


def _names(options: list[Option]) -> str:
    return " ".join(name for option in options for name in option.names)


def _any_case(extension: str) -> str:
    return "*." + "".join(f"[{letter}{letter.upper()}]" for letter in extension)


def _bash_case(command: Command) -> Iterator[str]:
    by_values: dict[Values, list[str]] = {}
    for option in command.options:
        if option.values:
            by_values.setdefault(option.values, []).extend(option.names)
    yield f"{command.name})"
    yield f"    options='{_names(command.options)}'"
    yield f"    kind={command.arguments.kind}"
    yield "    case $prev in"
    for (kind, words), names in by_values.items():
        offer = f"_onnxdoctor_offer {kind} \"$cur\" '{' '.join(words)}'".removesuffix(" ''")
        yield f"        {' | '.join(names)}) {offer}; return ;;"
    yield "    esac"
    yield "    ;;"


def bash(top: Command, commands: list[Command]) -> str:
    return _fill(
        "bash",
        MODELS=" | ".join(map(_any_case, EXTENSIONS)),
        OPTIONS=_names(top.options),
        COMMANDS=" ".join(command.name for command in commands),
        CASES="\n".join(" " * 8 + line for command in commands for line in _bash_case(command)),
    )


def _zsh_action(values: Values) -> str:
    return {
        "words": f"value:({' '.join(values.words)})",
        "rules": "rule:_onnxdoctor_rules",
        "rule-list": "rule:_sequence _onnxdoctor_rules",
        "models": f'model:_files -g "(#i)*.({"|".join(EXTENSIONS)})(-.)"',
        "files": "file:_files",
        "text": "value: ",
    }[values.kind]


def _zsh_specs(options: list[Option], indent: int) -> str:
    lines = []
    for option in options:
        text = re.sub(r"([][:\\])", r"\\\1", option.help)
        action = f":{_zsh_action(option.values)}" if option.values else ""
        for name in option.names:
            joint = "" if not option.values else "=" if name.startswith("--") else "+"
            spec = f"{'*' if option.repeats else ''}{name}{joint}[{text}]{action}"
            lines.append(f"{' ' * indent}{shlex.quote(spec)} \\")
    return "\n".join(lines)


def zsh(top: Command, commands: list[Command]) -> str:
    cases = (
        f"        {command.name})\n"
        f"            _arguments -S \\\n{_zsh_specs(command.options, 16)}\n"
        f"                {shlex.quote('*:' + _zsh_action(command.arguments))}\n"
        "            ;;"
        for command in commands
    )
    return _fill(
        "zsh",
        OPTIONS=_zsh_specs(top.options, 8),
        COMMANDS="\n".join(" " * 8 + shlex.quote(f"{c.name}:{c.help}") for c in commands),
        CASES="\n".join(cases),
    )


def _fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _fish_values(values: Values) -> str:
    if values.kind in ("files", "text"):
        return "-F" if values.kind == "files" else "-f"
    listed = " ".join(values.words) or f"(__onnxdoctor_{values.kind.replace('-', '_')})"
    return f"-f -a '{listed}'"


def _fish_options(start: str, options: list[Option]) -> Iterator[str]:
    for option in options:
        names = " ".join(f"-l {n[2:]}" if n[1] == "-" else f"-s {n[1:]}" for n in option.names)
        values = f" -r {_fish_values(option.values)}" if option.values else ""
        yield f"{start} {names}{values} -d {_fish_quote(option.help)}"


def fish(top: Command, commands: list[Command]) -> str:
    first = "complete -c onnxdoctor -n __onnxdoctor_is"
    lines = list(_fish_options(first, top.options))
    for command in commands:
        start = f"complete -c onnxdoctor -n '__onnxdoctor_is {command.name}'"
        lines += ["", f"{first} -a {command.name} -d {_fish_quote(command.help)}"]
        lines += [f"{start} {_fish_values(command.arguments)}"]
        lines += _fish_options(start, command.options)
    return _fill("fish", MODELS="|".join(EXTENSIONS), LINES="\n".join(lines))


def _fill(shell: str, **parts: str) -> str:
    template = (TEMPLATES / f"completion.{shell}").read_text(encoding="utf-8")
    parts |= {"NOTICE": NOTICE, "RULES": " ".join(RULES)}
    return re.sub(r"@([A-Z]+)@", lambda match: parts[match[1]], template)


def scripts() -> dict[str, str]:
    described = _describe(program), _commands()
    return {
        "onnxdoctor.bash": bash(*described),
        "_onnxdoctor": zsh(*described),
        "onnxdoctor.fish": fish(*described),
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in scripts().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
