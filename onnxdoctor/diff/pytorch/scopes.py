"""Finds the module that each node was exported from, and the values that enter and leave each."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from onnxdoctor.inference.cost.modules import module_of
from onnxdoctor.model.graph import Model, Node


class Scopes:
    def __init__(self, model: Model, names: Collection[str]) -> None:
        """`names` are the dotted names of the PyTorch module's submodules."""
        self._names, self._resolved = names, dict[tuple[str, ...], str]()
        # The values that leave a module are under (module, True), and those that enter it under
        # (module, False).
        self.edges: dict[tuple[str, bool], list[str]] = {}
        main = model.main
        for name in (*main.required_inputs, *main.producers):
            maker = main.producers.get(name)
            if maker and not _has_scope(maker):
                continue
            inside = set(_with_parents(self.of(maker) if maker else ""))
            readers = [self.of(node) for node, _ in main.readers.get(name, ()) if _has_scope(node)]
            if name in main.outputs:
                readers.append("")  # the root module returns it
            around = [set(_with_parents(reader)) for reader in readers]
            if any(not _has_scope(node) for node, _ in main.readers.get(name, ())):
                around.append(set())  # a reader without a scope may be outside every module
            for module in {module for outside in around for module in inside - outside}:
                self.edges.setdefault((module, True), []).append(name)
            for module in {module for outside in around for module in outside - inside}:
                self.edges.setdefault((module, False), []).append(name)

    def of(self, node: Node) -> str:
        """Gives the name of the node's module: empty for the root, or if none was recorded."""
        if (path := module_of(node) if _has_scope(node) else ()) not in self._resolved:
            self._resolved[path] = self._resolve(".".join(path))
        return self._resolved[path]

    def _resolve(self, recorded: str) -> str:
        """Finds the submodule that a scope recorded by the exporter refers to.

        TorchScript names a second call `act_1`, and leaves out containers that are not called. The
        export may also be of a wrapper, whose own names then come first in the scope.
        """
        spellings = [recorded, re.sub(r"_[0-9]+$", "", recorded)]
        for dropped in range(3):
            for name in filter(None, (text.split(".", dropped)[dropped:] for text in spellings)):
                if name[0] in self._names:
                    return name[0]
        for text in filter(None, spellings):
            if len(found := [name for name in self._names if name.endswith(f".{text}")]) == 1:
                return found[0]
        return self._resolve(recorded.rpartition(".")[0]) if recorded else ""


def _has_scope(node: Node) -> bool:
    """Whether the exporter recorded the node's module, in its metadata or its names.

    The name of the node's weight is not enough, since an exporter keeps only one of several equal
    weights.
    """
    is_recorded = any(entry.key == "namespace" for entry in node.proto.metadata_props)
    return is_recorded or any("/" in name for name in (node.name, *node.outputs[:1]))


def _with_parents(module: str) -> Iterator[str]:
    """Yields the module's name and those of the modules that contain it, except the root."""
    while module:
        yield module
        module = module.rpartition(".")[0]
