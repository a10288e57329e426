"""Which nodes compute in quantised integers."""

import re

from onnxdoctor.model.graph import Node

# By name, since that also covers the operators of onnxruntime that have no shape function here.
_QUANTISED = re.compile(r"uantize|^Q[A-Z]|Integer|NBits|Bnb4")


def is_quantised(node: Node) -> bool:
    return bool(_QUANTISED.search(node.op_type))


def finds_its_scale(node: Node) -> bool:
    """At run time, and one for the whole tensor."""
    return node.op_type.startswith("DynamicQuantize")
