"""The two things that are compared, and how parts of them are run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.model.editing import claim_name, remove_where
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.options import Backend
from onnxdoctor.runtime.runner import Outcome, Runner

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value


class Side(NamedTuple):
    model: Model
    backend: Backend
    feeds: Mapping[str, Value]
    timeout: float | None = None

    def runner(self) -> Runner:
        return Runner(self.model, self.backend, self.timeout)

    def unoptimised(self) -> Side:
        return self._replace(backend=self.backend._replace(optimization="none"))

    def only(self, names: Sequence[str], given: Mapping[str, Value] | None = None) -> Side:
        """Just what it takes to compute `names`, which are the outputs, in this order.

        Whatever reads a `given` value gets that one. If it is among `names`, it is computed too.
        """
        from onnxdoctor.runtime.protos import type_proto
        from onnxdoctor.runtime.values import type_of

        main, given = self.model.main, given or {}
        nodes = needed(main, names, given)
        read = {*names, *(name for node in nodes for name in node.reads)}
        made = {name for node in nodes for name in node.outputs}
        taken = set(self.model.taken_names)
        own = {name: claim_name(name, taken) for name in made if name in given}

        proto = pb.ModelProto()
        proto.CopyFrom(self.model.proto)
        graph = proto.graph
        for field in (graph.node, graph.output, graph.value_info):
            del field[:]
        for node in nodes:
            graph.node.append(node.proto)
            graph.node[-1].output[:] = [own.get(name, name) for name in node.outputs]
        graph.output.extend(pb.ValueInfoProto(name=own.get(name, name)) for name in names)
        remove_where(graph.initializer, lambda tensor: tensor.name not in read)
        remove_where(graph.input, lambda entry: entry.name not in read or entry.name in given)
        feeds = {name: value for name, value in {**self.feeds, **given}.items() if name in read}
        for name in (name for name in given if name in read):
            graph.input.add(name=name, type=type_proto(type_of(given[name])))
        return self._replace(model=Model(proto, self.model.origin), feeds=feeds)


def needed(graph: Graph, names: Iterable[str], known: Collection[str] = ()) -> list[Node]:
    """The nodes that make `names`, and those that they need short of the `known` values."""
    waiting = [graph.producers[name] for name in names if name in graph.producers]
    found = set(waiting)
    while waiting:
        for name in waiting.pop().reads:
            if name not in known and (node := graph.producers.get(name)) and node not in found:
                found.add(node)
                waiting.append(node)
    return [node for node in graph.order if node in found]


def run_all(*sides: Side) -> list[Outcome]:
    """The sessions load at the same time, which is where most of the time goes."""
    with ExitStack() as stack:
        runners = [stack.enter_context(side.runner()) for side in sides]
        for runner in runners:
            runner.preload()
        return [runner.run(side.feeds) for runner, side in zip(runners, sides, strict=True)]
