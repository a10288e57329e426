"""Matches nodes to the installed onnxruntime's kernels, as creating a session would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onnxdoctor.core.target_names import CPU, TargetName
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import Sparse, Tensor
from onnxdoctor.inference.signature import type_list
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.model import ort_api, schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import UNLIMITED, Schema
from onnxdoctor.targets.runtimes.onnxruntime import releases
from onnxdoctor.targets.target import Obstacle, Versions

MAX_SETTING = 256  # bytes of an attribute; a longer one is data, which decides no kernel
MAX_EXPANSIONS = 6  # function bodies within one another


class Kernel(NamedTuple):
    provider: str
    first: int
    last: int
    types: dict[str, frozenset[str]]  # by type variable, or by the name of an input or output

    def serves(self, since: int) -> bool:
        """An open-ended kernel is only for the version that it was written for."""
        return self.first == since or self.first < since <= self.last < UNLIMITED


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


def why_unknown(target: TargetName) -> str | None:
    if target.version not in (None, releases.installed()):
        return f"they are known only for the installed {releases.label(None)}"
    if target.provider not in ort_api.onnxruntime().get_available_providers():
        return f"the installed build has no {target.provider}"
    if not any(k.provider == target.provider for kernels in _table().values() for k in kernels):
        return f"the installed build does not list those of {target.provider}"
    return None


def _type(value: Value) -> str:
    return type_name(Tensor(value.fact.dtype) if isinstance(value.fact, Sparse) else value.fact)


def untyped_nodes(analysis: Analysis) -> list[Node]:
    visits = (visit for visit in analysis.visits() if not visit.node.callee)
    unknown = (v.node for v in visits if any(o and "?" in _type(o) for o in v.operands))
    return list(dict.fromkeys(unknown))


def obstacles(
    analysis: Analysis, target: TargetName, *, has_library: bool
) -> Iterator[tuple[Visit, Obstacle]]:
    limits, needed = releases.limits(target.version), Versions.of(analysis.model)
    too_new = {"": needed.opset > limits.opset, schemas.ML: needed.ml > limits.ml} if limits else {}
    done = {f.at for f in analysis.findings if f.is_failure or f.rule.at_load}
    verdicts: dict[object, Obstacle | None] = {}
    for visit in analysis.visits():
        node = visit.node
        opset = node.graph.opsets.get(node.domain)
        if node in done or opset is None or node.callee:
            continue
        if too_new.get(node.domain) and limits:  # say what stands in the way after that, too
            opset = limits.ml if node.domain else limits.opset
            if not schemas.standard(node.domain, node.op_type, opset):
                continue
        if has_library and node.domain not in schemas.latest_opsets() and not schemas.of(node):
            continue
        types = tuple(v and _type(v) for v in (*visit.operands, *visit.results))
        settings = (a.SerializeToString() for a in visit.attributes if not node.subgraphs)
        key = (
            node.domain,
            node.op_type,
            opset,
            types,
            *(s for s in settings if len(s) < MAX_SETTING),
        )
        if key not in verdicts:
            verdicts[key] = _obstacle(analysis, visit, opset, target.provider, 0)
        if found := verdicts[key]:
            done.add(node)
            yield visit, found


def _obstacle(
    analysis: Analysis, visit: Visit, opset: int, provider: str, depth: int
) -> Obstacle | None:
    node = visit.node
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
    slots = _slots(visit, schema)
    for widen in (False, True):  # it casts float16 to float32 where only that has a kernel
        if any(not _misfits(kernel, slots, widen=widen) for kernel in candidates):
            return None
    if (
        standard
        and depth < MAX_EXPANSIONS
        and (bodies := _expansion(analysis, visit, standard, opset)) is not None
    ):
        for body in bodies:
            for inner in body.graph.nodes:
                version = opset if inner.domain == node.domain else inner.graph.opsets[inner.domain]
                if found := _obstacle(analysis, Visit(inner, body), version, provider, depth + 1):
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


def _slots(visit: Visit, schema: Schema) -> list[Slot]:
    slots = []
    for values, parameters, is_input in (
        (visit.operands, schema.inputs, True),
        (visit.results, schema.outputs, False),
    ):
        for index, value in enumerate(values if parameters else ()):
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


def _expansion(analysis: Analysis, visit: Visit, schema: Schema, opset: int) -> list[Scope] | None:
    if not schema.native.has_context_dependent_function and _is_outdated(schema, visit.node, opset):
        return None
    return analysis.expansion(visit, schema, opset)
