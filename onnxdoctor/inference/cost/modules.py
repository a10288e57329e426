"""The modules of the program that a model was exported from, and a short list that covers them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import folded

Module: TypeAlias = tuple[str, ...]  # its path, such as ("encoder", "layer.0", "attention")

MAX_ROWS = 12
MIN_SHARE = 0.25  # of a module that is worth splitting
OUTSIDE = "(no module)"

_STEP = re.compile(r"[^./]+(?:[./][0-9]+(?![^./]))*")  # a name, with the indices after it


def module_of(node: Node) -> Module:
    """By what the exporter recorded, by the node's name or its result's, or by its weight's."""
    recorded = next((e.value for e in node.proto.metadata_props if e.key == "namespace"), "")
    if scopes := recorded.split("/")[:-1]:
        return _path(scopes[-1].partition(":")[0])
    for name in (node.name, *node.outputs[:1]):
        if "/" in name:
            return _path(name.partition(";")[0].rpartition("/")[0])
    stored = (name for name in node.inputs if name in node.graph.root.stored)
    return _path(next((name for name in stored if "." in name), "").rpartition(".")[0])


def _path(text: str) -> Module:
    """PyTorch writes a Sequential's name again before each index: `layer1/layer1.0`."""
    text = re.sub(r"(?<![^/])([^/]+)/(?=\1\.[0-9])", "", text)
    return tuple(step.replace("/", ".") for step in _STEP.findall(text))


def within(outer: Module, inner: Module) -> Module:
    """Names in a function may or may not start from the root."""
    return inner if inner[: len(outer)] == outer else outer + inner


def outline(shares: Mapping[Module, float], work: Mapping[Module, int]) -> dict[str, list[Module]]:
    """A few names, each with the modules that it stands for. The heaviest are split furthest.

    Layers that do the same work, and differ only by a number, share a name.
    """

    def rows(depths: Mapping[Module, int]) -> dict[str, list[Module]]:
        split = {module[:end] for module, depth in depths.items() for end in range(depth)}
        members: dict[str, list[Module]] = {}
        for module, depth in depths.items():
            name = ".".join(module[:depth]) + (" (itself)" if module[:depth] in split else "")
            members.setdefault(name if module[:depth] else OUTSIDE, []).append(module)
        alike: dict[int, list[str]] = {}
        for name, modules in members.items():
            alike.setdefault(sum(work.get(module, 0) for module in modules), []).append(name)
        return {
            pattern: [module for name in names for module in members[name]]
            for group in alike.values()
            for pattern, names in folded(group, least=2).items()
        }

    depths = dict.fromkeys(shares, 0)
    found = rows(depths)
    while True:
        totals = Counter({name: sum(shares[module] for module in found[name]) for name in found})
        for name, share in totals.most_common():
            deeper = {m: depths[m] + 1 for m in found[name] if depths[m] < len(m)}
            if deeper and share >= MIN_SHARE:
                trial = rows(depths | deeper)
                if len(trial) <= MAX_ROWS or share > 0.5:
                    depths, found = depths | deeper, trial
                    break
        else:
            return found
