"""A model's stamps. Nothing here verifies anything, so the caller must."""

from onnxdoctor.model.graph import Model, canonical_domain
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR

BROADCASTING_SINCE = 7  # the opset


def restamped(model: Model, domain: str, least: int, most: int) -> Model:
    """The same nodes, which is right if no operator among them changed its meaning."""
    copy = model.copy()
    for imports in (copy.proto.opset_import, *(f.opset_import for f in copy.proto.functions)):
        for entry in imports:
            if canonical_domain(entry.domain) == domain:
                entry.version = min(max(entry.version, least), most)
    return copy.reindexed()


def with_broadcasting(model: Model) -> Model | None:
    """An older model at opset 7, by onnx's converter, or None if that gives up."""
    from onnx.version_converter import convert_version

    try:
        theirs = convert_version(model.proto, BROADCASTING_SINCE).graph
    except Exception:  # noqa: BLE001 - its errors share no base class
        return None
    copy = restamped(model, "", BROADCASTING_SINCE, BROADCASTING_SINCE)
    graph, makers = copy.proto.graph, model.main.producers
    for node in theirs.node:
        if old := makers.get(next(iter(node.output), "")):
            node.metadata_props.extend(() if node.metadata_props else old.proto.metadata_props)
    del graph.node[:]
    graph.node.extend(theirs.node)
    if new := [tensor for tensor in theirs.initializer if tensor.name not in model.main.stored]:
        graph.initializer.extend(new)
        copy.proto.ir_version = max(copy.proto.ir_version, SEPARATE_INITIALIZERS_SINCE_IR)
    return copy.reindexed()
