"""Records the tensors that go into and come out of each submodule during one run of a module."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.diff.pytorch import trees
from onnxdoctor.diff.pytorch.source import as_exported
from onnxdoctor.diff.pytorch.torch_api import Observing, TorchModule, TorchTensor, torch
from onnxdoctor.model.arrays import Array

_LIBRARY = (str(Path(torch.__file__).parent), str(Path(__file__).parent))


@dataclass(eq=False)
class Seen:
    """A tensor that was passed to a module, or returned by one."""

    array: Array
    sources: frozenset[Seen]  # the nearest recorded tensors that its elements were computed from


class TorchStep(NamedTuple):
    what: str  # the name of a torch function or of a submodule
    line: str  # where the user's code called it, as in `model.py:14`


@dataclass(eq=False)
class ModuleCall:
    name: str  # empty for the root
    kind: str  # the name of the module's class
    number: int  # which call of this module it is, counted from 1
    caller: ModuleCall | None
    steps: list[TorchStep] = field(default_factory=list)


class Crossing(NamedTuple):
    """One passage of a tensor into or out of a module."""

    call: ModuleCall
    is_result: bool  # false for an argument
    path: str
    seen: Seen

    @property
    def key(self) -> tuple[object, ...]:
        """A key that identifies the same crossing in another run."""
        return self.call.name, self.call.number, self.is_result, self.path


class Recording:
    def __init__(self, module: TorchModule) -> None:
        self.crossings: list[Crossing] = []  # in the order in which they happened
        self.calls: list[ModuleCall] = []
        self.modules = dict(module.named_modules())
        self._stack: list[ModuleCall] = []
        self._counts: Counter[str] = Counter()
        self._sources = torch.utils.weak.WeakIdKeyDictionary()
        self._is_paused = False

    @property
    def is_whole(self) -> bool:
        """Whether no submodule is scripted. Scripted code takes no hooks, so is not recorded."""
        return not any(isinstance(part, torch.jit.ScriptModule) for part in self.modules.values())

    @contextmanager
    def running(self) -> Iterator[None]:
        """Records while the context is open.

        Use it only as the `within` of `SourceModule.run`, which removes the hooks afterwards.
        """
        for name, part in self.modules.items():
            if not isinstance(part, torch.jit.ScriptModule):
                part.register_forward_pre_hook(
                    partial(self._enter, name), with_kwargs=True, prepend=True
                )
                part.register_forward_hook(self._leave, always_call=True)
        with Observing(self._observe):
            yield

    def _enter(self, name: str, part: TorchModule, args: Any, kwargs: Any) -> None:
        caller = self._stack[-1] if self._stack else None
        if caller:
            caller.steps.append(TorchStep(name, _line()))
        self._counts[name] += 1
        self._stack.append(ModuleCall(name, type(part).__name__, self._counts[name], caller))
        self.calls.append(self._stack[-1])
        self._note(self._stack[-1], False, (args, kwargs))

    def _leave(self, _part: TorchModule, _args: Any, result: Any) -> None:
        self._note(self._stack.pop(), True, result)

    def _note(self, call: ModuleCall, is_result: bool, tree: Any) -> None:
        self._is_paused = True
        for path, tensor in trees.leaves(tree).items():
            # A tensor of a kind that ONNX lacks is skipped.
            with suppress(ValueError, TypeError, RuntimeError):
                array, sources = as_exported(tensor), self._sources_of([tensor])
                seen = next(iter(sources), None)
                if not (seen and len(sources) == 1 and _is_same(seen.array, array)):
                    seen = Seen(array, sources)
                    self._sources[tensor] = frozenset([seen])
                self.crossings.append(Crossing(call, is_result, path, seen))
        self._is_paused = False

    def _observe(self, name: str, operands: Any, result: Any) -> Any:
        if self._is_paused or not self._stack:
            return result
        is_assignment = name == "__setitem__"
        made = [*trees.leaves(operands[0][0] if is_assignment else result).values()]
        if made := [*filter(torch.is_tensor, made)]:
            self._stack[-1].steps.append(TorchStep(name.strip("_"), _line()))
            sources = self._sources_of(_read_by(name, [*trees.leaves(operands).values()]))
            for tensor in made:
                self._sources[tensor] = sources
                if (is_assignment or name.endswith("_")) and (base := tensor._base) is not None:
                    self._sources[base] = sources | self._sources_of([base])
        return result

    def _sources_of(self, tensors: Iterable[TorchTensor]) -> frozenset[Seen]:
        known = (self._sources.get(tensor, ()) for tensor in filter(torch.is_tensor, tensors))
        return frozenset().union(*known)


def _read_by(name: str, operands: list[TorchTensor]) -> list[TorchTensor]:
    """Gives the operands whose elements the torch function reads, not just their shape or type."""
    if name.endswith("_like") or name.startswith("new_"):
        return []
    return operands[:1] if name.endswith("_as") or name == "to" else operands


def _is_same(a: Array, b: Array) -> bool:
    return a.dtype == b.dtype and np.array_equal(a, b)


def _line() -> str:
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
