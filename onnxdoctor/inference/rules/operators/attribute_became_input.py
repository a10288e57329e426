"""A node sets an attribute that is an input at this opset.

`axes`, `split`, `pads`, `starts`, `k`, `min` and others became inputs, each at its own opset.
Code that was written for the old form makes such nodes.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x) => (float[1,2,3] y) {
  y = Unsqueeze <axes = [0]> (x)
}
```

## How to mend it

Pass the value as a constant input. The fix does that, and is safe.
"""

import struct
from collections.abc import Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model import attributes, dtypes, schemas, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.insert import add_constant
from onnxdoctor.rewrite.remove import remove_attribute


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for finding in findings:
        node = finding.at
        assert isinstance(node, Node)
        constants = _constants(node, *finding.detail)
        for position, (name, tensor) in sorted(constants.items()):
            node.proto.input.extend([""] * (position + 1 - len(node.proto.input)))
            node.proto.input[position] = add_constant(node, name, tensor)
            remove_attribute(node, name)


def _constants(
    node: Node, positions: dict[str, int], data: str | None
) -> dict[int, tuple[str, pb.TensorProto]]:
    """Nothing unless every attribute can move without loss. `data` is the first input's type."""
    schema = schemas.standard(node.domain, node.op_type, node.graph.opsets[node.domain])
    found = {}
    for name, position in positions.items():
        attribute = node.attribute(name)
        if (
            schema is None
            or attribute is None
            or attribute.ref_attr_name
            or any(node.inputs[position : position + 1])
        ):
            return {}
        parameter, value = schema.inputs[position], attributes.value_of(attribute)
        if parameter.variable == schema.inputs[0].variable:  # in a function, that varies by call
            dtype = None if node.graph.root.is_function else data
        else:
            dtype = "int64" if "int64" in parameter.types else "float32"
        values = value if isinstance(value, tuple) else (value,)
        if dtype in dtypes.INTEGER_RANGE:
            values = tuple(int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
        shape = [len(values)] if isinstance(value, tuple) or name == "k" else []
        try:
            found[position] = (name, tensors.make_tensor(dtype or "", shape, values))
        except (KeyError, OverflowError, struct.error):
            return {}
    return found


ATTRIBUTE_BECAME_INPUT = Rule(__name__, ERROR, fix=fix, at_load=True)
