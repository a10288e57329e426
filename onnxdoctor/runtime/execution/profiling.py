"""Runs a model with the runtime's profiler, and maps what really ran back to the user's nodes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.execution.stopwatch import NotTimedError
from onnxdoctor.runtime.worker.messages import Failure, NodeTime

MAX_RUNS = 10
MAX_FUSED = 4  # how many nodes upstream of its result a fused Conv or Gemm is looked for
PROFILED_SECONDS = 0.5
# Node names may be missing or repeated, so the profiled copy names each node `[[number]]`. When a
# runtime replaces a node, the new node's name usually contains the old one.
_NUMBER = re.compile(r"\[\[(\d+)\]\]")


def kernels_of(
    run: Execution, seconds: float, times: int = 1, memory_limit: int | None = None
) -> list[Kernel]:
    """Profiles the run and returns its kernels, the slowest first. Raises NotTimedError.

    `seconds` is the time of one run without the profiler. A profiler slows a run down, so the
    kernels' times are scaled to add up to `times * seconds`.
    """
    numbered = run.model.copy()
    for number, node in enumerate(numbered.nodes):
        node.proto.name = f"[[{number}]]"
    count = max(min(int(PROFILED_SECONDS / seconds), MAX_RUNS), 1)
    with Runner(numbered, run.backend, run.timeout) as runner:
        runner.memory_limit = memory_limit
        entries = runner.profile(run.feeds, count)
    if isinstance(entries, Failure):
        raise NotTimedError(entries.message)
    scale = times * seconds / (sum(entry.seconds for entry in entries) or 1)
    kernels = (
        Kernel(
            _name(entry, node),
            entry.op_type,
            scale * entry.seconds,
            node,
            entry.provider,
            entry.dtype,
        )
        for entry, node in zip(entries, _nodes(run.model, entries), strict=True)
    )
    return sorted(kernels, key=lambda kernel: -kernel.seconds)


def _nodes(model: Model, times: Sequence[NodeTime]) -> list[Node | None]:
    """Returns the user's node for each kernel: the one whose number is in the kernel's name, or
    else the one that produces a result of the kernel."""
    numbers = (_NUMBER.search(entry.name) for entry in times)
    named = [model.nodes[int(found[1])] if found else None for found in numbers]
    # Both branches of an If may use the same value names, so graphs known to have run come last and
    # win.
    ran: list[Graph] = [*dict.fromkeys(node.graph for node in named if node), model.main]
    makers = {name: n for graph in (*model.graphs, *ran) for name, n in graph.producers.items()}
    return [
        node or _node_behind(entry, [makers[name] for name in entry.results if name in makers])
        for entry, node in zip(times, named, strict=True)
    ]


def _node_behind(entry: NodeTime, makers: list[Node]) -> Node | None:
    """Returns the node that a kernel stands for, given the nodes that produce its results.

    A fused Conv or Gemm gives the result of the last node that was fused into it, so the Conv or
    Gemm itself is looked for a few nodes upstream.
    """
    near = makers[:1] if entry.op_type.endswith(("Conv", "Gemm")) else []
    for _ in range(MAX_FUSED):
        if head := next(
            (n for n in near if n.op_type == entry.op_type.removeprefix("Fused")), None
        ):
            return head
        near = [maker for node in near for maker in node.graph.makers(node.inputs)]
    return next(iter(makers), None)


def _name(entry: NodeTime, node: Node | None) -> str:
    return (node.name or f"#{node.index}") if node else entry.name
