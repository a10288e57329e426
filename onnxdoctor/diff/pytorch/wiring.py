"""Which argument of the module is which input of the model, and which result is which output.

An exporter flattens both, drops what is not used, and may name the rest as it likes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, combinations, islice

import numpy as np

from onnxdoctor.comparison.judge import compare_inner
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.diff.pytorch.source import Arrays, SourceModule
from onnxdoctor.inference.roles.names import cache_place
from onnxdoctor.model.arrays import Array, is_float
from onnxdoctor.runtime.inputs.given import converted, misfit
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value, type_of
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series

Wires = dict[str, str]  # from a name in the model to a path among the module's tensors

MAX_TRIED = 5000  # combinations of arguments that are tried as the model's inputs
MAX_WIRINGS = 12


def input_wirings(source: SourceModule, wanted: Mapping[str, ValueType | None]) -> list[Wires]:
    """Lists the ways to map the model's inputs to the module's arguments: by name, then in order.

    There can be several if the exporter dropped an argument. Raises DoctorError if none fits.
    """
    leaves = source.leaves

    def fits(name: str, path: str) -> bool:
        return not misfit(converted(leaves[path], wanted[name]), wanted[name])

    named = {name: path for name, path in _by_name(wanted, leaves).items() if fits(name, path)}
    rest = [name for name in wanted if name not in named]
    orders = (
        [path for path in order if path not in named.values()]
        for order in dict.fromkeys((tuple(leaves), tuple(source.declared_order)))
    )
    choices = chain.from_iterable(islice(combinations(o, len(rest)), MAX_TRIED) for o in orders)
    fitting = (paths for paths in dict.fromkeys(choices) if all(map(fits, rest, paths)))
    found = [named | dict(zip(rest, paths, strict=True)) for paths in islice(fitting, MAX_WIRINGS)]
    if not found:
        takes = series(f"`{name}` {wanted[name]}" for name in rest)
        left = [f"`{p}` {type_of(v)}" for p, v in leaves.items() if p not in named.values()]
        raise DoctorError(
            f"`inputs` does not fit the model, which takes {takes}; "
            f"the module was given {series(left) or 'nothing else'}"
        )
    return found


def flattened(outputs: Mapping[str, Value]) -> Arrays:
    """Flattens outputs into tensors. Each item of a sequence gets a name such as `states[0]`."""

    def tensors(name: str, value: Value | None) -> Iterator[tuple[str, Array]]:
        if isinstance(value, SequenceValue):
            for index, item in enumerate(value.items):
                yield from tensors(f"{name}[{index}]", item)
        elif isinstance(value, OptionalValue):
            yield from tensors(name, value.item)
        elif isinstance(value, np.ndarray):
            yield name, value

    return dict(pair for name, value in outputs.items() for pair in tensors(name, value))


def output_wires(outputs: Arrays, results: Arrays) -> Wires:
    """Maps the model's outputs to the module's results.

    They are matched by name first. The rest are matched in order if both sides have equally many
    left, and otherwise by how close their shapes and values are.
    """
    wires = _by_name(outputs, results)
    rest = [name for name in outputs if name not in wires]
    left = [path for path in results if path not in wires.values()]
    if len(rest) == len(left):
        return wires | dict(zip(rest, left, strict=True))
    pairs = sorted(
        (_distance(outputs[name], results[path]), at, to)
        for at, name in enumerate(rest)
        for to, path in enumerate(left)
    )
    for _, at, to in pairs:
        if rest[at] not in wires and left[to] not in wires.values():
            wires[rest[at]] = left[to]
    return wires


def _distance(output: Array, result: Array) -> tuple[bool, bool, bool, float]:
    is_alike = output.shape == result.shape and is_float(output) == is_float(result)
    error = compare_inner(output.astype(float), result.astype(float)).error if is_alike else 0.0
    return not is_alike, is_float(output) != is_float(result), output.ndim != result.ndim, error


def _by_name(names: Mapping[str, object], paths: Mapping[str, object]) -> Wires:
    """Matches names to paths: by the whole path, its last key, or the place in a KV cache.

    A name that is only a number was made up by the exporter, and matches nothing.
    """
    wires: Wires = {}
    places = {path: cache_place(path) for path in paths}
    for name in names:
        whole = [path for path in paths if path.replace(".", "_") == name.replace(".", "_")]
        ends = [path for path in paths if path.endswith(f".{name}")]
        cached = [path for path, at in places.items() if at and at == cache_place(name)]
        found = [path for path in whole or ends or cached if path not in wires.values()]
        if len(found) == 1 and not name.replace(".", "").isdigit():
            wires[name] = found[0]
    return wires
