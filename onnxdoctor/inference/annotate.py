"""Writes inferred types into a model, for Netron and the like."""

from __future__ import annotations

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.claims import contradiction
from onnxdoctor.inference.describe import is_stated
from onnxdoctor.inference.facts import Fact
from onnxdoctor.inference.protos import from_type, to_type
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.symbolic import Dim, Expr, Symbol, render


def _label(dim: Dim) -> str | None:
    if not is_stated(dim):
        return None
    atom = dim.atom if isinstance(dim, Expr) else None
    return atom.name if isinstance(atom, Symbol) else render(dim)


def declare(declaration: pb.ValueInfoProto, fact: Fact) -> None:
    """Make a declaration say the fact, keeping what it adds where the two agree."""
    new, old = to_type(fact, _label), declaration.type
    if not new.ByteSize():
        return
    if old.HasField("tensor_type") and contradiction(from_type(old), fact) is None:
        if not new.tensor_type.HasField("shape"):
            return
        for before, after in zip(
            old.tensor_type.shape.dim, new.tensor_type.shape.dim, strict=False
        ):
            if after.WhichOneof("value") is None:
                after.CopyFrom(before)
            elif before.denotation:
                after.denotation = before.denotation
    if old.denotation:
        new.denotation = old.denotation
    old.CopyFrom(new)


def annotate(analysis: Analysis) -> None:
    """Function bodies stay as they are, since their types can differ from call to call."""
    if analysis.defaults:  # the file must stay true for a caller who overrides them
        analysis = analysis.proven
    for graph in analysis.model.main.walk():
        assert isinstance(graph.proto, pb.GraphProto)
        values = analysis.values(graph)
        # Pinned sizes must show on the inputs too, or the rest would contradict them.
        for declared in graph.proto.input if graph.owner is None else ():
            if (value := values.get(declared.name)) and value.maker == "input":
                declare(declared, value.fact)
        for name in (name for node in graph.nodes for name in node.outputs if name in values):
            fact = analysis.fact(values[name])
            if name in graph.declarations:
                for declared in graph.declarations[name]:
                    declare(declared, fact)
            elif (described := to_type(fact, _label)).ByteSize():
                graph.proto.value_info.add(name=name, type=described)
