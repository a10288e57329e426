"""The options of the commands that execute a model.

Each decorator gathers its options into one argument: `source`, `backends` or `tolerance`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, wraps
from math import isfinite
from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli.options import Decorator, stacked
from onnxdoctor.cli.paths import Used
from onnxdoctor.core.settings import Gates
from onnxdoctor.runtime.backend import NAMES, OPTIMIZATIONS
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.runtime.ways import backends_of, one_backend

__all__ = ["backends", "gates", "inputs", "one_backend", "tolerances"]


def _gathered(
    argument: str, build: Callable[..., Any], names: Sequence[str], *options: Decorator[Any]
) -> Decorator[Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **given: Any) -> Any:
            built = build(*(given.pop(name) for name in names))
            return function(*args, **given, **{argument: built})

        return call

    return stacked(*options, decorate)


def _named(
    _ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> tuple[str, ...]:
    for text in given:
        if "=" not in text.strip("="):
            raise click.BadParameter(f"{text!r} is not of the form x=x.npy or x=[1,2]")
    return given


def _finite(_ctx: click.Context, _option: click.Parameter, given: float | None) -> float | None:
    if given is not None and not isfinite(given):
        raise click.BadParameter("it must be a finite number")
    return given


def _source(
    path: Path | None, named: tuple[str, ...], seed: int, samples: Path | None = None
) -> InputSource:
    if samples is None:
        return InputSource(path, named, seed)
    if path or not samples.is_dir():
        raise click.UsageError("--samples takes a folder, in the place of --inputs")
    from onnxdoctor.report.progress import tracked

    return InputSource(None, named, seed, samples, partial(tracked, unit="samples"))


def inputs(*, samples: bool) -> Decorator[Any]:
    names = ("inputs", "named_inputs", "seed", *["samples"] * samples)
    return _gathered("source", _source, names, *_INPUTS, *[_SAMPLES] * samples)


_SAMPLES = click.option(
    "--samples",
    type=Used(writes=False, role="sample"),
    metavar="FOLDER",
    help="Feed each entry of this folder in turn, as --inputs would.",
)
_INPUTS = (
    click.option(
        "--inputs",
        type=Used(writes=False, role="input"),
        metavar="FILE_OR_DIR",
        help="Feed these: .npz, .json or a test_data_set_N folder. The rest are generated.",
    ),
    click.option(
        "--input",
        "named_inputs",
        metavar="NAME=FILE_OR_JSON",
        multiple=True,
        callback=_named,
        help="Feed one input: a .npy, .pb or .json file, or JSON such as x=[[1,2]].",
    ),
    click.option(
        "--seed", type=click.IntRange(min=0), metavar="N", default=0, help="Generate other inputs."
    ),
)
backends = _gathered(
    "backends",
    backends_of,
    ("backend", "provider", "optimization", "threads"),
    click.option(
        "--backend",
        type=click.Choice(NAMES),
        multiple=True,
        help="What runs the model.  [default: onnxruntime]",
    ),
    click.option(
        "--provider",
        metavar="NAME",
        multiple=True,
        help="onnxruntime's execution provider, as in CUDA.  [default: CPU]",
    ),
    click.option(
        "--optimization",
        type=click.Choice(OPTIMIZATIONS),
        multiple=True,
        help="onnxruntime's level of graph optimisation.  [default: all]",
    ),
    click.option(
        "--threads",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="onnxruntime's threads for one operator.",
    ),
)
tolerances = _gathered(
    "tolerance",
    Tolerance,
    ("rtol", "atol"),
    *(
        click.option(
            flag,
            type=click.FloatRange(min=0),
            metavar="X",
            callback=_finite,
            help=f"The {kind} tolerance.  [default: by element type]",
        )
        for flag, kind in (("--rtol", "relative"), ("--atol", "absolute"))
    ),
)


gates = _gathered(
    "gates",
    Gates,
    Gates._fields,
    *(
        click.option(flag, type=click.FloatRange(*span), metavar="X", callback=_finite, help=text)
        for flag, span, text in (
            ("--min-cosine", (-1, 1), "A gate: the least cosine similarity, on any sample."),
            ("--min-top1", (0, 1), "A gate: the least share of equal top classes or tokens."),
            ("--max-error", (0, None), "A gate: the largest relative error, on any sample."),
        )
    ),
)
