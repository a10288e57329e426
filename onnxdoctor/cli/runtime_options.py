"""The options of the commands that execute a model.

Each decorator gathers its options into one argument: `source`, `backends` or `tolerance`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, wraps
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnxdoctor.cli.options import Decorator, stacked
from onnxdoctor.cli.paths import Used
from onnxdoctor.core.settings import Gates, ImageSettings
from onnxdoctor.runtime.backend import NAMES, OPTIMIZATIONS
from onnxdoctor.runtime.options import DEFAULT_NEW_TOKENS, InputSource, Tolerance
from onnxdoctor.runtime.ways import backends_of, one_backend
from onnxdoctor.support.wording import series

if TYPE_CHECKING:
    from onnxdoctor.core.measures import Limit

__all__ = ["backends", "gates", "inputs", "limits", "one_backend", "tolerances"]


class _BackendName(click.Choice[str]):
    """The choices are for the shell's completions. A name may also carry a release."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value)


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
    path: Path | None,
    named: tuple[str, ...],
    seed: int,
    texts: tuple[str, ...],
    samples: Path | None = None,
    max_new_tokens: int | None = None,
) -> InputSource:
    source = InputSource(path, named, seed, samples, texts=texts, max_new_tokens=max_new_tokens)
    if samples is None:
        return source
    if path:
        raise click.UsageError("--samples goes in the place of --inputs")
    from onnxdoctor.report.progress import tracked

    return source._replace(progress=partial(tracked, unit="samples"))


def inputs(*, samples: bool) -> Decorator[Any]:
    """It also gathers `image`, which is a field of `Job`."""
    names, options = ["inputs", "named_inputs", "seed", "text"], [*_INPUTS]
    if samples:
        names, options = [*names, "samples", "max_new_tokens"], [*options, *_SAMPLES]
    return stacked(_gathered("source", _source, names, *options), _image)


def _image_settings(*given: str | None) -> ImageSettings:
    if all(value is None for value in given):
        return ImageSettings()
    from onnxdoctor.core.image_settings import image_settings

    flags = {field: flag for field, (flag, _, _) in _IMAGE.items()}
    return image_settings(dict(zip(flags, given, strict=True)), flags)


_IMAGE = {
    "size": (
        "--image-size",
        "HxW",
        "For a model with no preprocessor's settings: the size of its pictures.",
    ),
    "fit": ("--image-fit", "HOW", "stretch (the default), crop or pad a picture to that size."),
    "channel_order": ("--channel-order", "ORDER", "rgb (the default) or bgr."),
    "scale": ("--image-scale", "X", "Multiply each pixel by this.  [default: 1/255]"),
    "mean": ("--image-mean", "X,Y,Z", "Then subtract this from each channel."),
    "std": ("--image-std", "X,Y,Z", "Then divide each channel by this."),
}
_image = _gathered(
    "image",
    _image_settings,
    [flag[2:].replace("-", "_") for flag, _, _ in _IMAGE.values()],
    *(click.option(flag, metavar=form, help=text) for flag, form, text in _IMAGE.values()),
)
_SAMPLES = (
    click.option(
        "--samples",
        type=Used(writes=False, role="sample"),
        metavar="DIR_OR_FILE",
        help="Feed each entry of this folder as --inputs would, or each line of this text file.",
    ),
    click.option(
        "--max-new-tokens",
        type=click.IntRange(1, 1_000_000),
        metavar="N",
        help=f"Generate at most this many tokens.  [default: {DEFAULT_NEW_TOKENS}]",
    ),
)
_INPUTS = (
    click.option(
        "--inputs",
        type=Used(writes=False, role="input"),
        metavar="FILE_OR_DIR",
        help="Feed these: .npz, .json, a test_data_set_N folder, a picture or a recording. "
        "The rest are generated.",
    ),
    click.option(
        "--text",
        metavar="TEXT",
        multiple=True,
        help="Feed this text, through the folder's tokenizer and chat template.",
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
        type=_BackendName(NAMES),
        metavar="NAME[==RELEASE]",
        multiple=True,
        help=f"What runs the model: {series(NAMES, 'or')}. onnxruntime-web, and a release as in "
        "onnxruntime==1.17, are fetched once.  [default: onnxruntime]",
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


def _limits(*given: tuple[str, ...]) -> tuple[Limit, ...]:
    if not any(given):
        return ()
    from onnxdoctor.core.measures import limits_of

    at_least, at_most = (dict(text.partition("=")[::2] for text in texts) for texts in given)
    return limits_of(at_least, at_most)


limits = _gathered(
    "limits",
    _limits,
    ("at_least", "at_most"),
    *(
        click.option(
            flag,
            metavar="MEASURE=X",
            multiple=True,
            help=f"A gate on the answers, as in {example}.",
        )
        for flag, example in (
            ("--at-least", "same_answers=0.9"),
            ("--at-most", "kl_divergence=0.1"),
        )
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
