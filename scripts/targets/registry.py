"""The facts that an onnxruntime build gives of itself: its kernels and its schemas."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from onnxdoctor.model import schemas
from onnxdoctor.model.release_table import operator_key
from scripts.targets.installed import Installed
from scripts.targets.writing import Fact


@cache
def _listing(runtime: Installed) -> dict[str, Any]:
    printed, _ = runtime.start("list_onnxruntime.py").communicate()
    if not printed:
        raise SystemExit(f"{runtime} does not list its kernels")
    return json.loads(printed)


def _joined(types: Iterable[str]) -> str:
    return "|".join(sorted(set(map(schemas.type_string, types))))


def kernels(runtime: Installed, provider: str) -> Iterator[Fact]:
    groups = defaultdict(list)
    for owner, domain, name, first, last, types in _listing(runtime)["kernels"]:
        if owner == provider:
            groups[operator_key(domain, name), first, last, *sorted(types)].append(types)
    for (operator, first, last, *keys), group in groups.items():
        for key in keys:  # those that differ in this constraint alone become one
            merged: dict[tuple[str, ...], dict[str, list[str]]] = {}
            for types in group:
                others = tuple(_joined(types[other]) for other in keys if other != key)
                merged.setdefault(others, types | {key: []})[key] += types[key]
            group = list(merged.values())
        for types in group:
            joined = {key: _joined(names) for key, names in types.items()}
            yield Fact("kernels", operator, {"versions": [first, last], "types": joined})


def own_schemas(runtime: Installed) -> Iterator[Fact]:
    """Those that the standard lacks."""
    for domain, name, content in _listing(runtime)["schemas"]:
        standard = schemas.standard(domain, name, content["since"])
        if standard is None or standard.since != content["since"]:
            yield Fact("schemas", operator_key(domain, name), content)
