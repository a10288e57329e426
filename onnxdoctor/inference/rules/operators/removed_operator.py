"""An operator was removed from the opset that the model imports.

Upsample gave way to Resize in opset 10, and Scatter to ScatterElements in opset 11. Neither
onnx's checker nor onnxruntime accepts them after that.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[4] x, int64[2] at, float[2] new) => (float[4] y) {
  y = Scatter (x, at, new)
}
```

## How to mend it

Use the successor. The fix does so with the old operator's way of sampling; it is unsafe because
there is no working model to compare the result with.
"""

from collections.abc import Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.insert import add_constant


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for finding in findings:
        node = finding.at
        assert isinstance(node, Node)
        node.proto.op_type = finding.detail
        opset = node.graph.opsets[""]
        if finding.detail == "Resize" and opset >= 11 and len(node.inputs) == 2:
            no_region = pb.TensorProto(data_type=pb.TensorProto.FLOAT, dims=[0])
            node.proto.input.insert(1, "" if opset >= 13 else add_constant(node, "roi", no_region))
            for name, value in (
                ("coordinate_transformation_mode", b"asymmetric"),
                ("nearest_mode", b"floor"),
            ):
                node.proto.attribute.add(name=name, type=pb.AttributeProto.STRING, s=value)


REMOVED_OPERATOR = Rule(__name__, ERROR, fix=fix, safe=False)
