"""Edits that the tests and the benchmark make to a model."""

import random

import onnx


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def disguised(model, seed=0):
    """A copy with its nodes in another order, and other names for all but its interface."""
    copy, chance = onnx.ModelProto(), random.Random(seed)
    copy.CopyFrom(model)
    interface = ["", *(info.name for info in (*copy.graph.input, *copy.graph.output))]
    names = dict(zip(interface, interface, strict=True))

    def renamed(name):
        return names.setdefault(name, f"v{chance.getrandbits(48):x}")

    for function in copy.functions:
        function.input[:] = map(renamed, function.input[:])
        function.output[:] = map(renamed, function.output[:])
    for graph in [graph for root in (copy.graph, *copy.functions) for graph in graphs_in(root)]:
        is_graph = isinstance(graph, onnx.GraphProto)
        declared = (*graph.input, *graph.output, *graph.initializer) if is_graph else ()
        for named in (*declared, *graph.value_info):
            named.name = renamed(named.name)
        for node in graph.node:
            node.name = f"n{chance.getrandbits(48):x}"
            node.input[:] = map(renamed, node.input[:])
            node.output[:] = map(renamed, node.output[:])
    _shuffle(copy.graph, chance)
    return copy


def _shuffle(graph, chance):
    """Into another order in which every value is still made before it is read."""
    made, ranks = {}, {}
    for node in graph.node:
        bodies = [g for a in node.attribute if a.HasField("g") for g in graphs_in(a.g)]
        reads = [*node.input, *(name for g in bodies for inner in g.node for name in inner.input)]
        rank = max((made.get(name, 0) for name in reads), default=0) + 1 + 5 * chance.random()
        made |= dict.fromkeys(filter(None, node.output), rank)
        ranks[node.name] = rank
    graph.node.sort(key=lambda node: ranks[node.name])
