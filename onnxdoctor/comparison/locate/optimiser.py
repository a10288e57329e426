"""Finds the optimiser pass that changes a result, and the node at which it does so.

Exposing an inner value would keep it from being fused away. So each experiment is judged only by
the outputs of the model, or of a leading part of it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.execution.runner import Outcome

# onnxruntime cannot list its passes, and ignores a name that it does not have. A name is only ever
# reported because switching it off worked. Passes that prepare the ground for others come last.
PASSES = tuple(
    """
    DivMulFusion GemmSumFusion GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion
    ConvBNFusion Pad_Fusion MatMul_BatchNormalization_Fusion LabelEncoderFusion FuseReluClip
    ClipQuantRewrite ReluQuantRewrite DoubleQDQPairsRemover MatMulAddFusion ReshapeFusion
    SliceConcatToSpaceToDepthFusion GeluFusion GeluFusionL1 GeluFusionL2 GeluApproximation
    DQMatMulNBitsFusion QDQS8ToU8Transformer Avx2WeightS8ToU8Transformer GemmActivationFusion
    DynamicQuantizeMatMulFusion MatMulIntegerToFloatFusion ConvActivationFusion AttentionFusion
    EmbedLayerNormFusion GatherSliceToSplitFusion GatherToSliceFusion MatmulTransposeFusion
    BiasGeluFusion GroupQueryAttentionFusion BiasSkipLayerNormFusion SkipLayerNormFusion
    LayerNormFusion LayerNormFusionL1 LayerNormFusionL2 SimplifiedLayerNormFusion FastGeluFusion
    QuickGeluFusion SwiGluFusion BiasSoftmaxFusion BiasDropoutFusion MatMulScaleFusion
    MatMulActivationFusion MatMulNBitsFusion MatMulNBitsQLoRAFusion MatMulNBitsMlpFusion
    MatMulNBitsQkvFusion GroupQueryAttentionPreNormFusion QDQSelectorActionTransformer
    QDQFinalCleanupTransformer QDQPropagationTransformer WeightBiasQuantization WhereDummyDq
    ConvAddActivationFusion NchwcTransformer NhwcTransformer
    FuseFp16InitializerToFp32NodeTransformer TransposeOptimizer
    TransposeOptimizer_CPUExecutionProvider EliminateSlice EliminateDropout UnsqueezeElimination
    ExpandElimination CastElimination CastChainElimination PreShapeNodeElimination NoopElimination
    EliminateIdentity CommonSubexpressionElimination ConstantSharing ConstantFolding
    Level1_RuleBasedTransformer Level2_RuleBasedTransformer
    """.split()  # noqa: SIM905
)


def without(side: Execution, passes: tuple[str, ...]) -> Execution:
    return side._replace(backend=side.backend.tuned(disabled_passes=passes))


def guilty_passes(side: Execution, agrees: Callable[[Execution], bool]) -> tuple[str, ...]:
    """Returns a minimal set of passes that must be switched off for the results to agree.

    It is empty if switching off every known pass does not help.
    """

    def mends(count: int) -> bool:
        return agrees(without(side, (*found, *PASSES[:count])))

    found: list[str] = []
    limit = len(PASSES)
    if not mends(limit):
        return ()
    while needs := bisect_left(range(limit), True, key=mends):
        limit = needs - 1
        found.append(PASSES[limit])
    return tuple(found)


def bisect_nodes(
    a: Execution, b: Execution, pair: Pair, wrong: list[str]
) -> tuple[Node, str, Comparison] | None:
    """Finds by bisection a node before which the two runs agree, and after which they differ.

    Returns the node, the name of the value that differs, and that value's comparison.
    """
    main = a.model.main
    nodes = main.in_order(main.upstream(main.makers(wrong)))
    last_read = {name: at for at, node in enumerate(nodes) for name in node.reads}
    found: dict[int, tuple[str, Comparison]] = {}

    def differs(end: int) -> bool:
        names = [
            name
            for node in nodes[: end + 1]
            for name in node.outputs
            if name and (name in wrong or last_read.get(name, -1) > end)
        ]
        if difference := _difference(names, pair, *run_all(a.only(names), b.only(names))):
            found[end] = difference
        return end in found

    at = bisect_left(range(len(nodes)), True, key=differs)
    return (nodes[at], *found[at]) if at in found else None


def _difference(
    names: list[str], pair: Pair, a: Outcome, b: Outcome
) -> tuple[str, Comparison] | None:
    if a.failure or b.failure:
        one_sided = Comparison("kind", "only one side gets past it")
        return None if a.failure and b.failure else ("", one_sided)
    for name in reversed(names):
        if not pair.is_random(name):
            verdict = pair.inner((name, name), a.values[name], b.values[name])
            if not verdict.match:
                return name, verdict
    return None
