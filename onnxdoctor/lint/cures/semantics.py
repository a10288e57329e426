"""Tries the sampling modes that the source of an old opset's Resize or Upsample may have used."""

from collections.abc import Iterator

from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.cures.opsets import at_opset
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.insert import set_attribute

MODERN = 13  # the opset to convert to, in which Resize can name its sampling mode
_SAMPLINGS = ("half_pixel", "pytorch_half_pixel", "align_corners")


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    assert isinstance(finding.at, Node)
    if finding.at.op_type not in ("Resize", "Upsample"):
        raise IncurableError("nothing says which of those axes the source meant")
    modern = at_opset(subject.model, MODERN)
    nodes = [node for node in subject.model.nodes if node.op_type == finding.at.op_type]
    for sampling in _SAMPLINGS:
        model = modern.copy()
        for node in (node for node in model.nodes if node.op_type == "Resize"):
            is_linear = node.setting("mode") in ("linear", "bilinear")
            mode = sampling if is_linear else "asymmetric"
            set_attribute(node.proto, "coordinate_transformation_mode", mode)
            set_attribute(
                node.proto, *(("mode", "linear") if is_linear else ("nearest_mode", "floor"))
            )
        change = f"converted to opset {MODERN}, with linear Resize sampling as `{sampling}`"
        yield Cure(model.reindexed(), change, nodes, is_guess=True)
