"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from onnxdoctor.errors import DoctorError
from onnxdoctor.settings import parse_shape

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def stacked(*decorators: Decorator[Any]) -> Decorator[Function]:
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


def output(*formats: str) -> Decorator[Function]:
    return stacked(
        click.option(
            "--output-format",
            type=click.Choice(("rich", "concise", "json", *formats)),
            default="rich",
            help="The form of the report.",
        ),
        click.option("--output-file", type=FILE, help="Write the report to this file."),
    )


def configuration(function: Function) -> Function:
    decorate: Decorator[Function] = stacked(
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
            type=EXISTING_FILE,
            multiple=True,
            help="A Python file that defines operators, or an onnxruntime library.",
        ),
        click.option("--config", type=EXISTING_FILE, help="Use this configuration file."),
        click.option("--isolated", is_flag=True, help="Use no configuration file."),
    )
    return decorate(function)


def gate(function: Function) -> Function:
    decorate: Decorator[Function] = stacked(
        click.option(
            "--fail-on",
            type=click.Choice(("error", "warning")),
            help="The least severity that exits 1.  [default: error]",
        ),
        click.option("--exit-zero", is_flag=True, help="Exit 0 whatever is found."),
    )
    return decorate(function)


paths = click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
)
ignore_declared = click.option(
    "--ignore-declared", is_flag=True, help="Never take a type from value_info or from an output."
)
