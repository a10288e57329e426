"""The options that commands share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import click

from onnxdoctor.cli.paths import READ, WRITTEN, expanded
from onnxdoctor.core.settings import DEFAULT_TIMEOUT, MAX_TIMEOUT, parse_shape
from onnxdoctor.report.formats import FORMATS
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series
from onnxdoctor.targets.names import parse_targets

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]


def stacked(*decorators: Decorator[Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _pins(
    _ctx: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, int | tuple[int, ...]]:
    pins: dict[str, int | tuple[int, ...]] = {}
    for text in given:
        name, _, value = text.rpartition("=")
        try:
            shape = parse_shape(value)
        except DoctorError:
            shape = None
        single = option.name == "dims"
        if not name or shape is None or (single and len(shape) != 1):
            example = "batch=8" if single else "image=1x3x224x224"
            raise click.BadParameter(f"{text!r} is not of the form {example}")
        pins[name.strip().strip("`")] = shape[0] if single else shape
    return pins


def complete_rules(_ctx: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from onnxdoctor.core import catalogue

    done, comma, last = typed.rpartition(",")
    return [done + comma + name for name in catalogue.selectors() if name.startswith(last)]


def _verbose(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        from onnxdoctor.support.log import show_log

        ctx.find_root().call_on_close(show_log())


def output(command: str) -> Callable[[Function], Function]:
    _, *others = FORMATS[command]
    return stacked(
        click.option(
            "--output-format",
            type=click.Choice(("rich", *others)),
            metavar="FORMAT",
            default="rich",
            help=f"rich (the default), {series(others, 'or', len(others))}.",
        ),
        click.option(
            "--output-file",
            type=WRITTEN,
            help="Write the report to this file; - is standard output.",
        ),
        click.option(
            "-v",
            "--verbose",
            is_flag=True,
            expose_value=False,
            callback=_verbose,
            help="Log what is run, and why, to standard error.",
        ),
    )


configuration = stacked(
    click.option(
        "--dim",
        "dims",
        metavar="NAME=N",
        multiple=True,
        callback=_pins,
        help="Pin a symbolic dimension.",
    ),
    click.option(
        "--input-shape",
        "input_shapes",
        metavar="NAME=AxB",
        multiple=True,
        callback=_pins,
        help="Pin an input's shape, as in image=1x3x224x224.",
    ),
    click.option(
        "--custom-ops",
        type=READ,
        multiple=True,
        help="A Python file that defines operators, or an onnxruntime library.",
    ),
    click.option("--config", type=READ, help="Use this configuration file."),
    click.option("--isolated", is_flag=True, help="Use no configuration file."),
)


gate = stacked(
    click.option(
        "--fail-on",
        type=click.Choice(("error", "warning", "info")),
        metavar="SEVERITY",
        help="Exit 1 on error (the default), warning, or info: what was not checked.",
    ),
    click.option("--exit-zero", is_flag=True, help="Exit 0 whatever is found."),
)


def _seconds(_ctx: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not seconds > 0:  # NaN too
        raise click.BadParameter(f"{seconds:g} is not a number of seconds above 0")
    return seconds and min(seconds, MAX_TIMEOUT)


def time_limit(of_each: str, default: float = DEFAULT_TIMEOUT) -> Callable[[Function], Function]:
    return click.option(
        "--timeout",
        type=float,
        metavar="SECONDS",
        callback=_seconds,
        help=f"The time limit for each {of_each}.  [default: {default:g}]",
    )


def _bytes(_ctx: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([MGT])(?:I?B)?", text.upper())
    size = int(float(match[1]) * 1024 ** ("MGT".index(match[2]) + 2)) if match else 0
    if not size:
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 4G")
    return size


def _shard(
    _ctx: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not of the form I/N, with I from 1 to N")
    return int(match[1]), int(match[2])


# Which models are taken, and where they are worked on. Each lands in a field of `Job`.
batch = stacked(
    click.option(
        "--files-from",
        type=click.Path(dir_okay=False, allow_dash=True),
        help="Also take the paths in this file, one a line; - for standard input.",
    ),
    click.option(
        "--exclude",
        metavar="GLOB",
        multiple=True,
        help="Skip these files or folders when searching.",
    ),
    click.option(
        "--force-exclude", is_flag=True, help="Skip excluded files even if they are named."
    ),
    click.option("--shard", metavar="I/N", callback=_shard, help="Take only part I of N, from 1."),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Use N worker processes.  [default: one a core]",
    ),
    time_limit("model"),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        callback=_bytes,
        help="The memory limit for each model, as in 4G.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Send the models to this Dask cluster."),
)


paths = click.argument(  # `Job` asks for one, unless there is --files-from
    "paths",
    metavar="PATH...",
    nargs=-1,
    type=click.Path(allow_dash=True, readable=False),
    callback=expanded,
)
variant = click.option(
    "--variant",
    metavar="NAME",
    help="Take only a folder's files that end in _NAME.onnx; plain is those with no suffix.",
)
ignore_declared = click.option(
    "--ignore-declared", is_flag=True, help="Never take a type from value_info or from an output."
)


targets = click.option(
    "--target",
    "targets",
    metavar="RUNTIME[==VERSION][:PROVIDER]",
    multiple=True,
    callback=lambda _ctx, _option, given: parse_targets(given),
    help="Say whether it will load there, as in onnxruntime==1.18, coreml or web. Repeatable.",
)


everything = click.option(
    "--all", "everything", is_flag=True, help="Show every finding, however many."
)


# Every command takes these, so that a script can pass them to all. They mean nothing to this one.
ignored_by_explain = stacked(
    *(
        click.option(flag, multiple=True, hidden=True)
        for flag in ("--dim", "--input-shape", "--custom-ops", "--config", "--variant")
    ),
    click.option("--isolated", is_flag=True, hidden=True),
)


def _rules(_ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(name for text in given for name in text.replace(",", " ").split())
    if names:
        from onnxdoctor.core import catalogue

        catalogue.validate(names, option.opts[0])
    return names


_rule_option = partial(
    click.option,
    metavar="RULES",
    multiple=True,
    callback=_rules,
    shell_complete=complete_rules,
)

selection = stacked(
    _rule_option("--select", help="Only these rules or families, comma-separated."),
    _rule_option("--extend-select", help="These rules or families too."),
    _rule_option("--ignore", help="Not these rules or families."),
)
