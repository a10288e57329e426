"""onnxdoctor's own rewrites for speed, one for each kind of finding that no library cures."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from onnxdoctor.inference.axes import dtype_in, elements_in, scalar_in, shape_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.patterns.fusions import LAYER_NORM, Pattern, patterns
from onnxdoctor.lint.patterns.transposes import round_trips
from onnxdoctor.lint.rules.data.subnormal_weight import subnormal_weights
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import stored_chunks
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.statistics import is_subnormal
from onnxdoctor.model.store import replace_data
from onnxdoctor.repair.speed import integers
from onnxdoctor.repair.speed.candidate import Candidate
from onnxdoctor.repair.speed.loops import without_loops
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR
from onnxdoctor.rewrite.remove import remove_annotations, remove_where
from onnxdoctor.runtime.execution.halves import HalfModel

LAYER_NORM_SINCE = 17  # the first opset that has LayerNormalization


def rewrites(workspace: Workspace, best: Callable[[], Subject]) -> Iterator[Candidate]:
    """Yields the rewrites as candidates. Each edits the model that `best` returns at its turn."""

    def rewrite(
        edit: Callable[[Subject], Model | None],
        name: str,
        change: str,
        export: str,
        exact: bool = True,
    ) -> Candidate:
        return Candidate(name, change, lambda: edit(best()), export, exact)

    if workspace.allows_unsafe:
        yield rewrite(
            _frozen_weights,
            "weights that are no inputs",
            "took the weights out of the inputs, so a caller can no longer replace them",
            "export with `keep_initializers_as_inputs=False`",
        )
    yield rewrite(
        partial(without_loops, workspace),
        "one operator for a loop",
        "put one operator in the place of each loop that computed it step by step",
        "export the framework's own layer, not a loop over its steps",
    )
    yield rewrite(
        partial(_without_subnormals, workspace),
        "no subnormal weights",
        "set the subnormal weights to 0",
        "set them to 0 before the export",
    )
    yield rewrite(
        _without_round_trips,
        "fewer transposes",
        "removed the Transpose nodes that undo each other",
        "keep one layout throughout",
    )
    yield rewrite(
        _layer_norms,
        "LayerNormalization",
        "put LayerNormalization in the place of the nodes that spelled it out",
        "use the framework's own layer normalisation",
    )
    if workspace.backend.widens_float16:
        yield rewrite(
            _in_float32,
            "float32 arithmetic",
            "made it compute in float32, with its inputs, outputs and weights as they were",
            "export in float32 for this provider",
        )
    yield rewrite(
        integers.unsigned_activations,
        "unsigned activations",
        "made the quantised activations unsigned",
        "quantise with `activation_type=QuantType.QUInt8`",
    )
    yield folded_weights(best)
    yield rewrite(
        integers.float_convolutions,
        "convolutions in float",
        "made the dynamically quantised convolutions run in float, with their 8-bit weights",
        "leave Conv out of `quantize_dynamic`",
        exact=False,
    )
    yield rewrite(
        integers.integer_arithmetic,
        "MatMulNBits in integers",
        "let MatMulNBits compute in 8-bit integers",
        "quantise with `accuracy_level=4`",
        exact=False,
    )


def folded_weights(best: Callable[[], Subject]) -> Candidate:
    return Candidate(
        "weights dequantised once",
        "made the runtime dequantise the weights of float nodes once, as it loads them",
        lambda: integers.folded_weights(best()),
    )


def _frozen_weights(subject: Subject) -> Model | None:
    model, stored = subject.model.copy(), subject.model.main.stored
    if stored.keys().isdisjoint(model.main.inputs):
        return None
    remove_where(model.proto.graph.input, lambda declared: declared.name in stored)
    model.proto.ir_version = max(model.proto.ir_version, SEPARATE_INITIALIZERS_SINCE_IR)
    return model.reindexed()


def _without_subnormals(workspace: Workspace, subject: Subject) -> Model | None:
    copy = workspace.subject(subject.model.copy())
    found = [stored.proto for stored, _ in subnormal_weights(copy)]
    for tensor in found:
        parts = (
            np.where(is_subnormal(c), np.float32(0), c) for c in stored_chunks(tensor, copy.model)
        )
        replace_data(
            tensor, workspace.store.add("float32", tensor.dims, (p.tobytes() for p in parts))
        )
    return copy.model.reindexed() if found else None


def _in_float32(subject: Subject) -> Model | None:
    half = HalfModel(subject.analysis)
    return half.rounding(()) if half else None


def _without_round_trips(subject: Subject) -> Model | None:
    def is_free(node: Node) -> bool:
        """Returns whether a node works unchanged in any layout, and has only one reader."""
        graph, name = node.graph, node.outputs[0]
        others = subject.analysis.visit(node).operands[1:]
        has_scalars = all(value is None or scalar_in(value) is not None for value in others)
        is_inner = len(graph.readers.get(name, ())) == 1 and name not in graph.outputs
        return traits_of(node).elementwise and has_scalars and is_inner

    draft, used = Draft(subject.model), set[Node]()
    for first, *between, last in round_trips(subject.model):
        if (
            used.isdisjoint((first, last))
            and not last.graph.root.is_function
            and all(map(is_free, between))
        ):
            used.update((first, last))
            draft.node([*between, last][0]).input[0] = first.inputs[0]
            identity = draft.node(last)
            identity.op_type = "Identity"
            identity.ClearField("attribute")
            remove_annotations(draft.graph(last.graph), {node.outputs[0] for node in between})
    return draft.done() if used else None


def _layer_norms(subject: Subject) -> Model | None:
    if subject.model.opsets.get("", 0) < LAYER_NORM_SINCE:
        return None
    draft = Draft(subject.model)
    found = [p for p in patterns(subject.analysis) if p.kind == LAYER_NORM]
    done = [_layer_norm(subject, draft, p) for p in found if not p.key.graph.root.is_function]
    return draft.done() if any(done) else None


def _layer_norm(subject: Subject, draft: Draft, pattern: Pattern) -> bool:
    """Replaces one spelled-out layer normalisation, and returns whether that was possible.

    It must be over the last axis. Nodes whose results have other readers are kept.
    """
    nodes, graph, analysis = pattern.nodes, pattern.key.graph, subject.analysis
    data, after = nodes[0].inputs[0], nodes[nodes.index(pattern.key) + 1 :]
    value = analysis.value(graph, data)
    rank, width = len(shape_in(value)), (*shape_in(value), None)[len(shape_in(value)) - 1]

    def is_over_the_last_axis(mean: Node) -> bool:
        axes = mean.setting("axes") or elements_in([*analysis.visit(mean).operands, None][1])
        return [*axes] in ([-1], [rank - 1]) and mean.setting("keepdims", 1) == 1

    def vector_of(node: Node) -> list[str]:
        values = (analysis.value(graph, name) for name in node.inputs)
        return [v.name for v in values if v and shape_in(v) == (width,) and not v.from_data]

    epsilons = [e for v in analysis.visit(after[0]).operands if (e := scalar_in(v)) is not None]
    is_plain = not any(node.op_type.endswith(("Cast", "Linear")) for node in nodes)
    means = nodes[0], pattern.key
    if not (
        is_plain and epsilons and isinstance(width, int) and all(map(is_over_the_last_axis, means))
    ):
        return False
    shapes = ((node, shape_in(analysis.visit(node).results[0])) for node in after)
    last, *rest = [node for node, shape in shapes if shape[-1:] == (width,)] or [after[-1]]
    operands: list[str] = []  # the scale, and then the bias
    for node, op_type in zip(rest, ("Mul", "Add"), strict=False):
        if node.op_type != op_type or not vector_of(node):
            break
        last, operands = node, [*operands, *vector_of(node)[:1]]
    build = draft.instead_of(last)
    operands = operands or [build.constant(dtype_in(value), [width], [1.0] * width)]
    build.op(
        "LayerNormalization", data, *operands, into=last.outputs[0], epsilon=float(epsilons[0])
    )
    return True
