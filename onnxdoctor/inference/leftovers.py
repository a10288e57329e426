"""Recognises the operators that a converter copied from its framework untranslated."""

import re

# Families by their prefix or suffix, then single names. TensorFlow numbers its revisions V2, V3.
_TENSORFLOW = re.compile(
    r"""
    (TFL_|Xla|TensorList|TensorArray|TensorScatter|Stateless|Resource|LookupTable|FakeQuant
      |FusedBatchNorm|_Fused|Ragged|SparseSegment|UnsortedSegment|MatrixDiag|Conv[23]D).*
    | [A-Z]\w+V[2-5] | (Stateful)?PartitionedCall | Placeholder(WithDefault)? | I?RFFT([23]D)?
    | AddN | Assert | AvgPool(3D)? | BatchMatMul | BatchToSpaceND | Bincount | BroadcastTo | Const
    | DepthwiseConv2dNative | DynamicPartition | DynamicStitch | Enter | Exit | ExtractImagePatches
    | Fill | FloorDiv | FloorMod | IdentityN | MatrixBandPart | MaxPool3D | Merge | MirrorPad
    | NextIteration | NoOp | ReadVariableOp | RealDiv | Relu6 | Rsqrt | SpaceToBatchND
    | Resize(Bilinear|Bicubic|Area|NearestNeighbor) | SparseToDense | SquaredDifference
    | StopGradient | StridedSlice | Switch | VarHandleOp | While | ZerosLike
    """,
    re.VERBOSE,
)
_PYTORCH = re.compile(r"ATen|PythonOp|(aten|prims?|quantized|torchvision)(::|[._]).+")


def advice(name: str) -> str | None:
    """What to do about an unknown operator, if its name gives its framework away."""
    if _TENSORFLOW.fullmatch(name):
        return (
            "it looks like a TensorFlow operator that the converter did not translate: convert "
            "again with a later opset or converter, or replace the layer that uses it"
        )
    if _PYTORCH.fullmatch(name):
        return (
            "it is a PyTorch operator that the exporter did not translate: export again with a "
            "later opset and no ATen fallback, or give the exporter a translation for it"
        )
    return None
