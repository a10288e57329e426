"""Turns the events of onnxruntime's profiler into a time for each node of the optimised graph."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from onnxdoctor.model import dtypes, reader
from onnxdoctor.runtime.worker.messages import NodeTime

_KERNEL = "_kernel_time"
_BLOCKED = "_nchwc"  # ends the name of a kernel in the NCHWc layout, after that of its output

Event = dict[str, Any]
Key = tuple[str, str]  # a kernel's name and operator


def node_times(profile: Path, optimised: Path) -> list[NodeTime]:
    """Returns each kernel's mean time per run.

    The first run is a warm-up and is left out, unless it is the only run that the profiler had room
    to record.
    """
    events = json.loads(profile.read_bytes())
    starts = sorted(event["ts"] for event in events if event["name"] == "model_run")
    first, runs = (starts[1], len(starts) - 1) if starts[1:] else (0, 1)
    kernels = [e for e in events if e["name"].endswith(_KERNEL) and e["ts"] >= first]
    details = {_key(event): event["args"] for event in kernels}
    nodes = reader.read(optimised).nodes if optimised.exists() else ()
    results = {node.name: node.outputs for node in nodes}
    return [
        NodeTime(
            name,
            op_type,
            total / runs / 1e6,
            details[name, op_type].get("provider"),
            _first_dtype(details[name, op_type]),
            (name.removesuffix(_BLOCKED),) if _BLOCKED in name else (*results.get(name, ()),),
        )
        for (name, op_type), total in _own_times(kernels).items()
    ]


def _key(event: Event) -> Key:
    return event["name"].removesuffix(_KERNEL), event["args"]["op_name"]


def _first_dtype(details: Event) -> str | None:
    spelled = next((name for typed in details.get("input_type_shape", ()) for name in typed), "")
    return dtypes.BY_SPELLING[spelled].name if spelled in dtypes.BY_SPELLING else None


def _own_times(events: list[Event]) -> dict[Key, float]:
    """Returns each kernel's total microseconds. A Loop or an If is counted without its body."""
    totals: Counter[Key] = Counter()
    open_nodes: list[tuple[Key, int]] = []
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        while open_nodes and open_nodes[-1][1] <= event["ts"]:
            open_nodes.pop()
        if open_nodes:
            totals[open_nodes[-1][0]] -= event["dur"]
        totals[_key(event)] += event["dur"]
        open_nodes.append((_key(event), event["ts"] + event["dur"]))
    return {key: max(total, 0) for key, total in totals.items()}
