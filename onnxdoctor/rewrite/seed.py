"""Makes random nodes repeat themselves, so that two forms of a model can be compared."""

from zlib import crc32

from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.insert import set_attribute


def seeded(model: Model) -> Model | None:
    """A copy, or None if no node takes a seed. Only a session's first run repeats."""
    kinds = {
        node.op_type: schema.attributes["seed"].type
        for node in model.operators
        if (schema := schemas.of(node)) and "seed" in schema.attributes
    }
    if not kinds:
        return None
    copy = model.copy()
    for node in (node for node in copy.nodes if node.op_type in kinds):
        seed = crc32((node.name or node.op_type).encode()) % 2**20
        is_whole = kinds[node.op_type] == pb.AttributeProto.INT
        set_attribute(node.proto, "seed", seed if is_whole else float(seed))
    return copy.reindexed()
