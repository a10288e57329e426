"""An index over a model's protobuf. It keeps whatever is malformed, for the rules to find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.core.diagnostics import Location, node_label
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.external import DataFiles
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.ordering import find_cycles, stable_order

FunctionKey: TypeAlias = tuple[str, str, str]  # domain, name, overload

_GRAPHS = pb.AttributeProto.GRAPHS
_NO_SUBGRAPHS: Mapping[str, Graph] = {}


class ModelFile(NamedTuple):
    """Where a model was read from."""

    blob: Extent
    path: Path | None = None
    form: str = "binary"
    invalid_strings: tuple[str, ...] = ()
    version: str | None = None  # of the file, when it was read


def canonical_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def opsets_of(imports: Iterable[pb.OperatorSetIdProto]) -> dict[str, int]:
    return {canonical_domain(entry.domain): entry.version for entry in imports}


def _has_repeats(names: list[str]) -> bool:
    return len({*names, ""}) <= len(names) - names.count("")


class Node:
    __slots__ = (
        "attributes",
        "domain",
        "graph",
        "index",
        "inputs",
        "op_type",
        "outputs",
        "subgraphs",
    )

    def __init__(self, proto: pb.NodeProto, graph: Graph, index: int) -> None:
        self.graph, self.index = graph, index
        self.op_type = intern(proto.op_type)
        self.domain = proto.domain
        if self.domain and not canonical_domain(self.domain):
            self.domain = ""
            graph.spelling_domain.append(self)
        self.inputs: list[str] = proto.input[:]
        self.outputs: list[str] = proto.output[:]
        if proto.doc_string or proto.metadata_props:
            graph.annotated.append(self)
        stated = proto.attribute
        self.attributes: Sequence[pb.AttributeProto] = stated[:] if stated else ()
        self.subgraphs = _NO_SUBGRAPHS
        for attribute in self.attributes:
            if attribute.HasField("g"):
                self._adopt({attribute.name: attribute.g})
            elif attribute.type == _GRAPHS:
                self._adopt({f"{attribute.name}[{n}]": g for n, g in enumerate(attribute.graphs)})

    def _adopt(self, bodies: Mapping[str, pb.GraphProto]) -> None:
        model, opsets = self.graph.model, self.graph.opsets
        indexed = {role: Graph(body, model, opsets, self, role) for role, body in bodies.items()}
        self.subgraphs = {**self.subgraphs, **indexed}

    @property
    def proto(self) -> pb.NodeProto:
        return self.graph.messages[self.index]

    @property
    def name(self) -> str:
        return self.proto.name

    @property
    def key(self) -> FunctionKey:
        return (self.domain, self.op_type, self.proto.overload)

    @property
    def label(self) -> str:
        return self._label(self.name, self.first_output)

    def _label(self, name: str, output: str | None) -> str:
        label = node_label(self.op_type, name, self.index)
        return label if name or not output else f"{label} (→ `{output}`)"

    @property
    def short_label(self) -> str:
        """For where its output is named anyway."""
        return node_label(self.op_type, self.name, self.index)

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the outer names that its subgraphs use."""
        if not self.subgraphs:
            return self.inputs
        return self.inputs + [name for body in self.subgraphs.values() for name in body.captured]

    @property
    def readers(self) -> list[Node]:
        """Of its first output, once for each use."""
        return [reader for reader, _ in self.graph.readers.get(self.outputs[0], ())]

    def attribute(self, name: str) -> pb.AttributeProto | None:
        return next((a for a in self.attributes if a.name == name), None)

    def setting(self, name: str, default: Any = None) -> Any:
        """An attribute's value. `default` also where a function's call supplies it."""
        found = self.attribute(name)
        return default if found is None or found.ref_attr_name else value_of(found)

    @property
    def callee(self) -> Graph | None:
        """The body of the local function that it calls."""
        functions = self.graph.model.functions
        return functions.get(self.key) if functions else None

    @property
    def first_output(self) -> str | None:
        return next(filter(None, self.outputs), None)

    def location(self, value: str | None = None) -> Location:
        graph, name, output = self.graph, self.name, self.first_output
        trail = (*graph.trail, self._label(name, output))
        return Location(graph.path, name or None, self.index, self.op_type, value, trail, output)


class Graph:
    """The main graph, a subgraph, or the body of a function."""

    def __init__(
        self,
        proto: pb.GraphProto | pb.FunctionProto,
        model: Model,
        opsets: dict[str, int],
        owner: Node | None = None,
        role: str = "main",
    ) -> None:
        self.proto, self.model, self.opsets, self.owner, self.role = (
            proto,
            model,
            opsets,
            owner,
            role,
        )
        self.initializers: list[tuple[str, pb.TensorProto | pb.SparseTensorProto]] = []
        if isinstance(proto, pb.GraphProto):
            self.inputs = [value.name for value in proto.input]
            self.outputs = [value.name for value in proto.output]
            self.initializers += [(tensor.name, tensor) for tensor in proto.initializer[:]]
            self.initializers += [(s.values.name, s) for s in proto.sparse_initializer]
        else:
            self.inputs, self.outputs = proto.input[:], proto.output[:]
        self.repeats_node_names = _has_repeats([node.name for node in proto.node])
        self.spelling_domain: list[Node] = []  # the nodes that name the default domain
        self.annotated: list[Node] = []  # the nodes that have a doc string or metadata
        self.nodes = [Node(node, self, index) for index, node in enumerate(proto.node)]
        for before, node in pairwise(self.nodes):
            if node.inputs == before.outputs:  # as is common, and then one list does for both
                node.inputs = before.outputs
        self.shift = 0  # how far insertions had moved the node that was last looked for
        # An edit can shift the nodes' protobufs, so then they are held. That takes much room.
        self.messages = proto.node[:] if model.is_editable else proto.node

    @cached_property
    def is_function(self) -> bool:
        return isinstance(self.proto, pb.FunctionProto)

    @property
    def root(self) -> Graph:
        return self.owner.graph.root if self.owner else self

    @cached_property
    def path(self) -> str:
        if self.owner is None:
            return self.role
        name = self.owner.name
        unique = name and sum(node.name == name for node in self.owner.graph.owners) == 1
        step = name if unique else f"{name}#{self.owner.index}"
        return f"{self.owner.graph.path}/{step}/{self.role}"

    @cached_property
    def trail(self) -> tuple[str, ...]:
        if self.owner:
            return (*self.owner.graph.trail, self.owner.label, self.role)
        return (f"function `{self.role}`",) if self.is_function else ()

    def location(self, value: str | None = None) -> Location:
        trail = (*self.trail, f"`{value}`") if value else self.trail
        return Location(graph=self.path, value=value, trail=trail)

    @cached_property
    def owners(self) -> list[Node]:
        """The nodes that have subgraphs."""
        return [node for node in self.nodes if node.subgraphs]

    @cached_property
    def given(self) -> set[str]:
        """The names that exist before any node runs."""
        return {*self.inputs, *(name for name, _ in self.initializers)}

    @cached_property
    def given_twice(self) -> set[str]:
        """Names of two inputs or of two initializers. One of each is an input with a default."""
        if len(self.given) == len(self.inputs) + len(self.initializers):
            return set()
        groups = (Counter(self.inputs), Counter(name for name, _ in self.initializers))
        return {name for group in groups for name, count in group.items() if count > 1 and name}

    @cached_property
    def producers(self) -> dict[str, Node]:
        """The first node that writes each name."""
        return {name: node for node in reversed(self.nodes) for name in node.outputs if name}

    @cached_property
    def redefinitions(self) -> list[tuple[Node, str]]:
        """Each write of a name that this graph has defined already."""
        writes = sum([len(node.outputs) for node in self.nodes])
        if writes == len(self.producers) and self.producers.keys().isdisjoint(self.given):
            return []
        seen, found = set(self.given), []
        for node in self.nodes:
            for name in filter(None, node.outputs):
                if name in seen:
                    found.append((node, name))
                seen.add(name)
        return found

    def defines(self, name: str) -> bool:
        return name in self.producers or name in self.given

    def resolve(self, name: str) -> Graph | None:
        """The nearest enclosing graph that defines `name`."""
        if self.defines(name):
            return self
        return self.owner.graph.resolve(name) if self.owner else None

    @cached_property
    def used(self) -> dict[str, None]:
        """The names that are read or returned here, in order."""
        reads = [node.reads if node.subgraphs else node.inputs for node in self.nodes]
        return dict.fromkeys(chain(filter(None, chain.from_iterable(reads)), self.outputs))

    @cached_property
    def captured(self) -> list[str]:
        producers, given = self.producers, self.given
        return [name for name in self.used if name not in producers and name not in given]

    @cached_property
    def unread(self) -> list[str]:
        """The names that nothing reads: where a misspelt name was probably meant to lead."""
        return [name for name in (*sorted(self.given), *self.producers) if name not in self.used]

    def declared(self, *roles: str) -> Iterator[tuple[str, pb.ValueInfoProto]]:
        """The declared types in these lists, or in all, each with the list that it stands in."""
        for role in roles or ("input", "output", "value_info"):
            if role == "value_info" or not self.is_function:
                yield from ((role, declared) for declared in getattr(self.proto, role))

    @cached_property
    def declarations(self) -> dict[str, list[pb.ValueInfoProto]]:
        """The declared types of outputs and inner values."""
        found: dict[str, list[pb.ValueInfoProto]] = {}
        outputs = self.proto.output if isinstance(self.proto, pb.GraphProto) else ()
        for declared in (*outputs, *self.proto.value_info):
            found.setdefault(declared.name, []).append(declared)
        return found

    @cached_property
    def serialised_types(self) -> dict[str, tuple[bytes, ...]]:
        """The types of `declarations`. Exporters repeat a few, and equal ones are one object."""
        found: dict[str, tuple[bytes, ...]] = {}
        distinct: dict[tuple[bytes, ...], tuple[bytes, ...]] = {}
        outputs = self.proto.output if isinstance(self.proto, pb.GraphProto) else ()
        for declared in (*outputs, *self.proto.value_info[:]):
            name = declared.name
            types = (*found.get(name, ()), declared.type.SerializeToString())
            found[name] = distinct.setdefault(types, types)
        return found

    def needs(self, node: Node) -> list[Node]:
        """The nodes of this graph whose results `node` reads."""
        producers, given = self.producers, self.given
        return [producers[name] for name in node.reads if name in producers and name not in given]

    def makers(self, names: Iterable[str]) -> list[Node]:
        return [self.producers[name] for name in names if name in self.producers]

    def upstream(self, ends: Iterable[Node], known: Container[str] = ()) -> set[Node]:
        """`ends`, and the nodes that they and their subgraphs need, short of `known` values."""
        found, producers = set(waiting := list(ends)), self.producers
        while waiting:
            for name in waiting.pop().reads:
                node = producers.get(name)
                if node and node not in found and name not in known:
                    found.add(node)
                    waiting.append(node)
        return found

    def in_order(self, nodes: Container[Node]) -> list[Node]:
        return [node for node in self.order if node in nodes]

    @cached_property
    def readers(self) -> dict[str, list[tuple[Node, int]]]:
        """For each name defined here: who reads it, in subgraphs too, and as which input."""
        found: dict[str, list[tuple[Node, int]]] = {}
        for node in self.nested_nodes():
            for position, name in enumerate(node.inputs):
                if name and node.graph.resolve(name) is self:
                    found.setdefault(name, []).append((node, position))
        return found

    @cached_property
    def stored(self) -> dict[str, pb.TensorProto | pb.SparseTensorProto]:
        return dict(self.initializers)

    @cached_property
    def required_inputs(self) -> list[str]:
        """Those that have no default."""
        return [name for name in dict.fromkeys(self.inputs) if name not in self.stored]

    @cached_property
    def is_sorted(self) -> bool:
        defined = {"", *self.given}
        for node in self.nodes:
            reads = node.reads if node.subgraphs else node.inputs
            if not defined.issuperset(reads) and any(
                name not in defined and name in self.producers for name in reads
            ):
                return False
            defined.update(node.outputs)
        return True

    @cached_property
    def order(self) -> list[Node]:
        """The stored order, changed only as far as needed. A cycle is cut at its first node."""
        return self.nodes if self.is_sorted else stable_order(self.nodes, self.needs, self.cycles)

    @cached_property
    def cycles(self) -> list[list[Node]]:
        found = [] if self.is_sorted else find_cycles(self.nodes, self.needs)
        return [sorted(cycle, key=lambda node: node.index) for cycle in found]

    def walk(self) -> Iterator[Graph]:
        yield self
        for node in self.owners:
            for body in node.subgraphs.values():
                yield from body.walk()

    def nested_nodes(self) -> Iterator[Node]:
        """Its own, and those of its subgraphs."""
        return (node for graph in self.walk() for node in graph.nodes)


class Model:
    def __init__(self, proto: pb.ModelProto, origin: ModelFile, *, editable: bool = True) -> None:
        """Unless it is `editable`, no node may be added, moved or removed but in a `copy`."""
        self.proto, self.origin, self.is_editable = proto, origin, editable
        self.is_as_stored = False  # true only for what the reader gives, and never for a copy
        self.opsets = opsets_of(proto.opset_import)
        if not self.opsets and 0 < proto.ir_version < 3:  # before opsets were imported
            self.opsets = {"": 1}
        self.main = Graph(proto.graph, self, self.opsets)
        self.bodies = [self.function_body(function) for function in proto.functions]
        self.functions: dict[FunctionKey, Graph] = {
            (canonical_domain(function.domain), function.name, function.overload): body
            for function, body in zip(proto.functions, self.bodies, strict=True)
        }

    def function_body(self, function: pb.FunctionProto) -> Graph:
        role = ".".join(filter(None, (function.domain, function.name)))
        role += f":{function.overload}" if function.overload else ""
        return Graph(function, self, opsets_of(function.opset_import), role=role)

    @cached_property
    def graphs(self) -> list[Graph]:
        return [graph for root in (self.main, *self.bodies) for graph in root.walk()]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(chain.from_iterable(graph.nodes for graph in self.graphs))

    @cached_property
    def operators(self) -> list[Node]:
        """One node of each operator: enough to see whether a rule has anything to look at."""
        return list({(node.domain, node.op_type): node for node in self.nodes}.values())

    def called_by(self, nodes: Iterable[Node]) -> set[Graph]:
        """The functions that these nodes need, however indirectly."""
        found: set[Graph] = set()
        waiting = list(nodes) if self.functions else []
        while waiting:
            node = waiting.pop()
            waiting += (inner for body in node.subgraphs.values() for inner in body.nodes)
            if (body := node.callee) and body not in found:
                found.add(body)
                waiting += body.nodes
        return found

    @cached_property
    def data_files(self) -> DataFiles | None:
        """None for a model that has no folder."""
        return DataFiles(self.origin.path) if self.origin.path else None

    @cached_property
    def distinct_declarations(self) -> dict[bytes, tuple[Graph, str]]:
        """Each declared type, serialised, and the first value that has it."""
        first: dict[bytes, tuple[Graph, str]] = {}
        for graph in self.graphs:
            for declared in graph.proto.input if isinstance(graph.proto, pb.GraphProto) else ():
                first.setdefault(declared.type.SerializeToString(), (graph, declared.name))
            for name, types in graph.serialised_types.items():
                for serialised in types:
                    if serialised not in first:
                        first[serialised] = graph, name
        return first

    @cached_property
    def mentioned(self) -> set[str]:
        """Names that are in use though no node reads them: by annotations, and for training."""
        names = set()
        for graph in self.main.walk():
            for note in getattr(graph.proto, "quantization_annotation", ()):
                names |= {note.tensor_name, *(e.value for e in note.quant_parameter_tensor_names)}
        for training in self.proto.training_info:
            names.update(Graph(training.algorithm, self, self.opsets).used)
            names.update(
                e.key for e in (*training.initialization_binding, *training.update_binding)
            )
        for node in self.nodes:
            if node.op_type == "Gradient" and (target := node.attribute("y")):
                names.add(target.s.decode(errors="replace"))
        return names

    @cached_property
    def taken_names(self) -> set[str]:
        """Every value's name. An edit that makes a value adds its name here."""
        return {
            name for graph in self.graphs for name in (*graph.given, *graph.producers, *graph.used)
        }

    def reindexed(self) -> Model:
        """A fresh index, for after the protobuf has been edited."""
        return Model(self.proto, self.origin)

    def copy(self) -> Model:
        """One that can be edited. Weights that are still on disk stay there."""
        proto = pb.ModelProto()
        proto.CopyFrom(self.proto)
        return Model(proto, self.origin)
