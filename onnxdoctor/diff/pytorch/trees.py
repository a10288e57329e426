"""The tensors and numbers in nested arguments and results: tuples, dicts, ModelOutputs, caches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from copy import copy
from dataclasses import fields, is_dataclass
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

from onnxdoctor.diff.pytorch.torch_api import TorchTensor, torch

MAX_DEPTH = 8  # an object may refer to itself


def leaves(tree: Any, path: str = "", *, numbers: bool = False) -> dict[str, Any]:
    """Gives the tensors in a nested structure, in order, by paths such as `past.0.1`.

    With `numbers`, Python numbers are included too, except in the attributes of objects.
    """
    return dict(_leaves(tree, path, numbers, 0))


def _leaves(tree: Any, path: str, numbers: bool, depth: int) -> Iterator[tuple[str, Any]]:
    if _is_tensor(tree) or (numbers and isinstance(tree, int | float)):
        yield path, tree
    elif depth < MAX_DEPTH:
        numbers = numbers and isinstance(tree, Mapping | tuple | list)
        for key, child in _children(tree):
            yield from _leaves(child, _joined(path, key), numbers, depth + 1)


def mapped(tree: Any, change: Callable[[str, Any], TorchTensor], path: str = "") -> Any:
    """Copies a structure, applying `change` to each tensor. Parts without tensors are shared."""
    return _mapped(tree, change, path, 0)


def _mapped(tree: Any, change: Callable[[str, Any], TorchTensor], path: str, depth: int) -> Any:
    if _is_tensor(tree):
        return change(path, tree)
    children = dict(_children(tree) if depth < MAX_DEPTH else ())
    new = {k: _mapped(child, change, _joined(path, k), depth + 1) for k, child in children.items()}
    if all(new[key] is child for key, child in children.items()):
        return tree
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))([*new.values()])
    if isinstance(tree, Mapping) and not isinstance(tree, MutableMapping):
        return new
    twin = copy(tree)
    for key, child in new.items():
        if isinstance(twin, MutableMapping):
            twin[key] = child
        else:
            object.__setattr__(twin, key, child)  # a dataclass may be frozen
    return twin


def _is_tensor(tree: Any) -> bool:
    return isinstance(tree, torch.Tensor | np.ndarray)


def _children(tree: Any) -> list[tuple[Any, Any]]:
    if isinstance(tree, Mapping):
        return list(tree.items())
    if isinstance(tree, tuple | list):
        return list(zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True))
    if callable(tree) or isinstance(tree, ModuleType | Enum):
        return []
    if is_dataclass(tree):
        return [(field.name, getattr(tree, field.name, None)) for field in fields(tree)]
    return list(getattr(tree, "__dict__", {}).items())


def _joined(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)
