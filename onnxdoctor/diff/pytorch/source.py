"""A PyTorch module with its arguments, which can be run repeatedly without changing either."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.diff.pytorch import trees
from onnxdoctor.diff.pytorch.noise import steady_draws
from onnxdoctor.diff.pytorch.state import borrowed
from onnxdoctor.diff.pytorch.torch_api import Observing, TorchModule, like, torch
from onnxdoctor.model.arrays import Array, numpy_dtype
from onnxdoctor.runtime.storage.natives import to_numpy
from onnxdoctor.support.errors import DoctorError

Arrays = dict[str, Array]


class ModuleError(Exception):
    """The user's module raised an exception, whose type and first line are this one's text."""


class Returned(NamedTuple):
    arrays: Arrays  # the results, by their paths in the returned structure
    work: int  # the number of elements in all the tensors that the run computed


@dataclass(frozen=True)
class SourceModule:
    module: TorchModule
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    is_steady: bool = False  # whether normal and uniform random numbers are replaced by a constant

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """All the arguments by name, in the order in which they were given."""
        names = _positional(self.module)
        names += (f"args.{index}" for index in range(len(self.args) - len(names)))
        return dict(zip(names, self.args, strict=False)) | dict(self.kwargs)

    @cached_property
    def leaves(self) -> Arrays:
        """The tensors and numbers in the arguments, by path. Each may have become a model input."""
        return _arrays(trees.leaves(self.arguments, numbers=True))

    @cached_property
    def tensors(self) -> set[str]:
        """The paths of the `leaves` that are tensors, and not Python numbers."""
        return set(trees.leaves(self.arguments))

    @cached_property
    def aliases(self) -> list[str]:
        """The paths of the tensors that are passed more than once, as the same object."""
        found = trees.leaves(self.arguments)
        return [p for p, tensor in found.items() if sum(tensor is t for t in found.values()) > 1]

    @cached_property
    def declared_order(self) -> list[str]:
        """The paths of the `leaves`, in the order of the parameters of `forward`.

        The TorchScript exporter puts keyword arguments in this order.
        """
        names = dict.fromkeys([*_parameters(self.module), *self.arguments])
        ordered = {name: self.arguments[name] for name in names if name in self.arguments}
        return list(trees.leaves(ordered, numbers=True))

    def run(
        self,
        changes: Mapping[str, Array],
        seed: int = 0,
        within: AbstractContextManager[object] | None = None,
    ) -> Returned:
        """Runs the module, with `changes` in place of the arguments at those paths.

        The module gets copies of the tensors, since it may modify them. Raises ModuleError.
        """
        work = 0

        def fresh(path: str, given: Any) -> Any:
            tensor = given if torch.is_tensor(given) else torch.tensor(given.copy())
            return like(changes[path], tensor) if path in changes else tensor.detach().clone()

        def observe(name: str, operands: Any, result: Any) -> Any:
            nonlocal work
            work += result.numel() if torch.is_tensor(result) else 0
            return steady_draws(name, operands, result) if self.is_steady else result

        values = list(trees.mapped(self.arguments, fresh).values())
        kwargs = dict(zip(self.kwargs, values[len(self.args) :], strict=True))
        with borrowed(self.module, seed), warnings.catch_warnings(action="ignore"):
            try:
                with Observing(observe), ExitStack() as stack:
                    if within:
                        stack.enter_context(within)
                    result = self.module(*values[: len(self.args)], **kwargs)
            except Exception as error:
                lines = str(error).strip().splitlines() or [""]
                raise ModuleError(f"{type(error).__name__}: {lines[0]}") from error
            return Returned(_arrays(trees.leaves(result, numbers=True)), work)


def readings(
    module: TorchModule, inputs: Any, kwargs: Mapping[str, Any], names: Sequence[str]
) -> Iterator[SourceModule]:
    """Yields the ways to call the module that `inputs` may stand for, the likeliest first.

    `names` are the names of the ONNX model's inputs.
    """
    if not isinstance(module, torch.nn.Module):
        kind = type(module).__name__
        raise DoctorError(
            f"`module` must be a torch.nn.Module, and the first argument is a `{kind}`"
        )
    module = getattr(module, "_orig_mod", module)  # what torch.compile has wrapped
    if isinstance(inputs, Mapping):
        yield SourceModule(module, (), {**inputs, **kwargs})
        yield SourceModule(module, (inputs,), kwargs)
        ordered = sorted(inputs, key=lambda key: (*names, key).index(key))
        yield SourceModule(module, tuple(inputs[key] for key in ordered), kwargs)
    elif isinstance(inputs, tuple | list):
        last, later = inputs[-1] if inputs else None, {*_parameters(module)[len(inputs) - 1 :]}
        if isinstance(last, dict) and last.keys() <= later:  # keywords, as TorchScript takes them
            yield SourceModule(module, tuple(inputs[:-1]), last | dict(kwargs))
        yield SourceModule(module, tuple(inputs), kwargs)
        yield SourceModule(module, (inputs,), kwargs)
    else:
        yield SourceModule(module, () if inputs is None else (inputs,), kwargs)


def _signature(module: TorchModule) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(module.forward).parameters.values())
    except (TypeError, ValueError):  # compiled code may have none
        return []


def _parameters(module: TorchModule) -> list[str]:
    return [parameter.name for parameter in _signature(module)]


def _positional(module: TorchModule) -> list[str]:
    return [p.name for p in _signature(module) if p.kind <= p.POSITIONAL_OR_KEYWORD]


def _arrays(found: Mapping[str, Any]) -> Arrays:
    arrays = {}
    for path, leaf in found.items():
        try:
            arrays[path] = as_exported(leaf)
        except (ValueError, TypeError, RuntimeError) as error:
            raise DoctorError(f"cannot read the tensor `{path}`: {error}") from None
    return arrays


def as_exported(leaf: Any) -> Array:
    """Copies a tensor or a number into an array, in the form that an export would have it.

    Exporters turn a complex number into a pair of reals, and a Python float into a float32.
    """
    if isinstance(leaf, float):
        return np.array(leaf, numpy_dtype("float32"))
    if torch.is_tensor(leaf):
        leaf = leaf.dequantize() if leaf.is_quantized else leaf.to_dense()
        leaf = torch.view_as_real(leaf.resolve_conj()) if leaf.is_complex() else leaf
    return to_numpy(leaf).copy()
