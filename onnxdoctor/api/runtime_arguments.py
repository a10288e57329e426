"""The keyword arguments of the commands that execute a model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from onnxdoctor.api.arguments import File, Names, access, chosen, described, names, number, whole
from onnxdoctor.commands.guard import Access
from onnxdoctor.core.measures import Limit, limits_of
from onnxdoctor.core.settings import MAX_TIMEOUT, Gates
from onnxdoctor.runtime.backend import OPTIMIZATIONS, Backend
from onnxdoctor.runtime.options import InMemory, InputSource, Tolerance, ValueSource
from onnxdoctor.runtime.ways import backends_of
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from onnxdoctor.model.arrays import Array

Values: TypeAlias = "Mapping[str, Any] | Array | File"
Limits: TypeAlias = "Mapping[str, float] | None"
Samples: TypeAlias = "File | Iterable[Values]"


def values(keyword: str, given: Values | None) -> ValueSource | None:
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            raise DoctorError(f"`{keyword}`: `{os.fspath(given)}` does not exist")
        return Path(given)
    if isinstance(given, Mapping) and all(isinstance(name, str) for name in given):
        return InMemory(keyword, given)
    if hasattr(given, "__array__"):
        return InMemory(keyword, {"arr_0": given})  # as numpy names an array that has no name
    if given is not None:
        raise DoctorError(
            f"`{keyword}` must be a path, an array, or a dict from names to arrays, "
            f"not {described(given)}"
        )
    return None


def source(
    inputs: Values | None,
    seed: int,
    samples: Samples | None = None,
    text: Names = (),
    max_new_tokens: int | None = None,
) -> InputSource:
    path = None if isinstance(inputs, Mapping) and not inputs else values("inputs", inputs)
    if path and samples is not None:
        raise DoctorError("`samples` goes in the place of `inputs`")
    texts = names(text) if isinstance(text, Iterable) else (text,)
    if not all(isinstance(each, str) for each in texts):
        raise DoctorError("`text` must be a string, or a list of strings")
    return InputSource(
        path,
        seed=whole("seed", seed),
        samples=None if samples is None else _samples(samples),
        texts=texts,
        max_new_tokens=None
        if max_new_tokens is None
        else whole("max_new_tokens", max_new_tokens, 1),
    )


def _samples(given: Samples) -> Path | tuple[ValueSource, ...]:
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            raise DoctorError(f"`samples`: `{os.fspath(given)}` does not exist")
        return Path(given)
    listed = () if isinstance(given, Mapping) or not isinstance(given, Iterable) else given
    found = (values(f"samples[{index}]", sample) for index, sample in enumerate(listed))
    if not (samples := tuple(filter(None, found))):
        raise DoctorError("`samples` must be a folder, or a list of one or more sets of inputs")
    return samples


def read_by(fed: InputSource) -> Iterator[Access]:
    yield from access("inputs", fed.path, "input")
    yield from access("samples", fed.samples, "sample")
    for sample in fed.samples if isinstance(fed.samples, tuple) else ():
        yield from access("samples", sample, "input")


def backends(
    backend: Names | None, provider: Names | None, optimization: Names | None, threads: int | None
) -> tuple[Backend, ...]:
    return backends_of(
        names(backend),
        names(provider),
        chosen("optimization", optimization, OPTIMIZATIONS),
        None if threads is None else whole("threads", threads, 1),
    )


def tolerance(rtol: float | None, atol: float | None) -> Tolerance:
    return Tolerance(number("rtol", rtol), number("atol", atol))


def gates(min_cosine: float | None, min_top1: float | None, max_error: float | None) -> Gates:
    return Gates(
        number("min_cosine", min_cosine, -1, 1),
        number("min_top1", min_top1, 0, 1),
        number("max_error", max_error),
    )


def limits(at_least: Limits, at_most: Limits) -> tuple[Limit, ...]:
    if not all(isinstance(given or {}, Mapping) for given in (at_least, at_most)):
        raise DoctorError("`at_least` and `at_most` map the names of measures to numbers")
    return limits_of(at_least or {}, at_most or {})


def seconds(timeout: float | None) -> float | None:
    return number("timeout", timeout, 0.001, MAX_TIMEOUT)
