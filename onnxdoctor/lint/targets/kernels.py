"""Matches nodes to the installed onnxruntime's kernels, as creating a session would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onnxdoctor.inference.custom import is_library
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.engine import Walk
from onnxdoctor.inference.facts import Sparse, Tensor
from onnxdoctor.inference.faults import MALFORMED, evidence
from onnxdoctor.inference.signature import type_list
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.lint.rule import Subject
from onnxdoctor.lint.targets import releases
from onnxdoctor.model import ort_api, schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import UNLIMITED, Schema
from onnxdoctor.settings import Target

CPU = "CPUExecutionProvider"
MAX_EXPANSIONS = 6  # function bodies within one another


class Kernel(NamedTuple):
    provider: str
    first: int
    last: int
    types: dict[str, frozenset[str]]  # by type variable, or by the name of an input or output

    def serves(self, since: int) -> bool:
        """An open-ended kernel is only for the version that it was written for."""
        return self.first == since or self.first < since <= self.last < UNLIMITED


class Obstacle(NamedTuple):
    message: str
    help: str
    marked: int | None = None  # the input at fault


@cache
def _table() -> dict[tuple[str, str], list[Kernel]]:
    table: dict[tuple[str, str], list[Kernel]] = {}
    for kernel in ort_api.registry("get_all_opkernel_def") or ():
        types = {
            key: frozenset(map(schemas.type_string, names))
            for key, names in kernel.type_constraints.items()
        }
        first, last = kernel.version_range
        table.setdefault((kernel.domain, kernel.op_name), []).append(
            Kernel(kernel.provider, first, last, types)
        )
    return table


def why_unknown(target: Target) -> str | None:
    if target.version not in (None, releases.installed()):
        return f"they are known only for the installed {releases.label(Target())}"
    if target.provider not in ort_api.onnxruntime().get_available_providers():
        return f"the installed build has no {target.provider}"
    if not any(k.provider == target.provider for kernels in _table().values() for k in kernels):
        return f"the installed build does not list those of {target.provider}"
    return None


def has_custom_library(subject: Subject) -> bool:
    return any(map(is_library, subject.settings.custom_ops))


def _visits(subject: Subject) -> Iterator[tuple[Node, Scope]]:
    """Each node that a session would need, once for each call of its function."""
    model, walk = subject.model, subject.analysis.best
    reached, queue = {model.main}, [model.main]
    for root in queue:
        callees = {model.functions.get(n.key) for graph in root.walk() for n in graph.nodes}
        queue += [body for body in callees - reached if body]
        reached.update(filter(None, callees))
    for scope in list(walk.history):
        if scope.graph.root in reached:
            yield from (
                (node, scope) for node in scope.graph.nodes if node.key not in model.functions
            )


def _values(names: Sequence[str], scope: Scope) -> list[Value | None]:
    return [scope.lookup(name) for name in names]


def _type(value: Value) -> str:
    return type_name(Tensor(value.fact.dtype) if isinstance(value.fact, Sparse) else value.fact)


def untyped_nodes(subject: Subject) -> list[Node]:
    unknown = (
        n
        for n, scope in _visits(subject)
        if any(v and "?" in _type(v) for v in _values(n.inputs, scope))
    )
    return list(dict.fromkeys(unknown))


def obstacles(subject: Subject, target: Target) -> Iterator[Finding]:
    walk, limits = subject.analysis.best, releases.limits(target)
    needed = releases.needed_by(subject.model)
    too_new = {"": needed.opset > limits.opset, schemas.ML: needed.ml > limits.ml} if limits else {}
    done = {f.at for f in subject.analysis.findings if f.is_failure or f.rule in MALFORMED}
    verdicts: dict[object, Obstacle | None] = {}
    for node, scope in _visits(subject):
        opset = node.graph.opsets.get(node.domain)
        if node in done or opset is None:
            continue
        if too_new.get(node.domain) and limits:  # say what stands in the way after that, too
            opset = limits.ml if node.domain else limits.opset
            if not schemas.standard(node.domain, node.op_type, opset):
                continue
        if (
            node.domain not in schemas.latest_opsets()
            and has_custom_library(subject)
            and not schemas.runtime(node.domain, node.op_type, opset)
        ):
            continue
        inputs = _values(node.inputs, scope)
        types = tuple(v and _type(v) for v in (*inputs, *_values(node.outputs, scope)))
        key = (
            node.domain,
            node.op_type,
            opset,
            types,
            *(a.SerializeToString() for a in node.attributes if a.type < 4),
        )
        if key not in verdicts:
            verdicts[key] = _obstacle(walk, node, scope, opset, target.provider, 0)
        if found := verdicts[key]:
            done.add(node)
            schema = schemas.standard(node.domain, node.op_type, opset)
            rows = evidence(
                schema, inputs, walk.knowledge, None if found.marked is None else {found.marked: ()}
            )
            yield Finding(
                f"{releases.label(target)} {found.message}", found.help, node, operands=rows
            )


def _obstacle(
    walk: Walk, node: Node, scope: Scope, opset: int, provider: str, depth: int
) -> Obstacle | None:
    if (node.domain, node.op_type) == ("", "Constant"):
        return None
    standard = schemas.standard(node.domain, node.op_type, opset)
    schema = schemas.runtime(node.domain, node.op_type, opset)
    if schema is None:
        if not standard and node.domain in schemas.latest_opsets():
            return None  # reported as unknown to ONNX
        remedy = (
            "express it with other operators" if standard else "name its library with --custom-ops"
        )
        return Obstacle(f"does not know {node.op_type}", remedy)
    candidates = [
        kernel
        for kernel in _table().get((node.domain, node.op_type), ())
        if kernel.provider in (provider, CPU) and kernel.serves(schema.since)
    ]
    if provider == CPU and (refused := _refused_attributes(node)):
        return refused
    slots = _slots(node, scope, schema)
    for widen in (False, True):  # it casts float16 to float32 where only that has a kernel
        if any(not _misfits(kernel, slots, widen=widen) for kernel in candidates):
            return None
    if (
        standard
        and depth < MAX_EXPANSIONS
        and (bodies := _expansion(walk, node, scope, standard, opset)) is not None
    ):
        for body in bodies:
            for inner in body.graph.nodes:
                version = opset if inner.domain == node.domain else inner.graph.opsets[inner.domain]
                if found := _obstacle(walk, inner, body, version, provider, depth + 1):
                    return (
                        found
                        if depth
                        else Obstacle(
                            f"{found.message}, which {node.op_type} expands into", found.help
                        )
                    )
        return None
    if not candidates:
        return Obstacle(
            f"has no kernel for {node.op_type} at version {schema.since}",
            "use another opset or other operators",
        )
    misfits = min((_misfits(kernel, slots, widen=False) for kernel in candidates), key=len)
    keys, name, index = misfits[0]
    offered = {t for kernel in candidates for key in keys for t in kernel.types.get(key, ())}
    if name in offered:
        together = " with ".join(dict.fromkeys(slot.type for slot in slots))
        return Obstacle(
            f"has no {node.op_type} kernel for {together}",
            "it has each type, but not this combination",
        )
    return Obstacle(
        f"has no {node.op_type} kernel for {name}",
        f"it has kernels for {type_list(offered)}",
        index,
    )


def _refused_attributes(node: Node) -> Obstacle | None:
    """What the specification allows, and the CPU kernel refuses when it is built."""
    given = {
        a.name: value_of(a) for a in node.attributes if a.name in ("layout", "pads", "kernel_shape")
    }
    if node.op_type in ("RNN", "GRU", "LSTM"):
        if given.get("layout"):
            return Obstacle(
                f"runs {node.op_type} only with `layout` = 0", "Transpose the sequence to axis 0"
            )
        if node.attribute("hidden_size") is None:
            return Obstacle(f"needs `hidden_size` on {node.op_type}", "set it")
    pairs = zip(given.get("pads") or (), (given.get("kernel_shape") or ()) * 2, strict=False)
    if node.op_type.endswith("Pool") and any(pad >= size for pad, size in pairs):
        return Obstacle(
            "needs a pool's `pads` to be smaller than its kernel", "Pad the input first"
        )
    return None


class Slot(NamedTuple):
    keys: tuple[str, str]
    type: str
    position: int | None  # among the inputs


def _slots(node: Node, scope: Scope, schema: Schema) -> list[Slot]:
    slots = []
    for names, parameters, is_input in (
        (node.inputs, schema.inputs, True),
        (node.outputs, schema.outputs, False),
    ):
        for index, value in enumerate(_values(names, scope) if parameters else ()):
            parameter = parameters[min(index, len(parameters) - 1)]
            if value and "?" not in (name := _type(value)):
                slots.append(
                    Slot((parameter.variable, parameter.name), name, index if is_input else None)
                )
    return slots


def _misfits(kernel: Kernel, slots: Sequence[Slot], *, widen: bool) -> list[Slot]:
    """Each of a kernel's constraints is tested on the first value that it applies to."""
    found = []
    for key, allowed in kernel.types.items():
        slot = next((slot for slot in slots if key in slot.keys), None)
        if slot and ("float32" if widen and slot.type == "float16" else slot.type) not in allowed:
            found.append(slot)
    return found


def _is_outdated(schema: Schema, node: Node, opset: int) -> bool:
    """onnxruntime drops a fixed body once any operator in it has a newer version."""
    function = schema.function(node.proto, [], opset)
    if function is None:
        return True
    written = max(v for v in schema.native.function_opset_versions if v <= opset)
    used = {(inner.domain, inner.op_type) for inner in function.node}
    return any(schemas.standard(*key, written) is not schemas.standard(*key, opset) for key in used)


def _expansion(
    walk: Walk, node: Node, scope: Scope, schema: Schema, opset: int
) -> list[Scope] | None:
    """The inferred body of an operator that is defined as a function, with its subgraphs."""
    operands = _values(node.inputs, scope)
    if any(a.ref_attr_name for a in node.attributes):
        return (
            []
            if schema.native.has_function or schema.native.has_context_dependent_function
            else None
        )
    if not schema.native.has_context_dependent_function and _is_outdated(schema, node, opset):
        return None
    start = len(walk.history)
    if walk.functions.expand(node, schema, node.attributes, operands, opset) is None:
        return None
    bodies, walk.history[start:] = walk.history[start:], []
    return bodies
