"""Nodes whose output shape depends on who runs them."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.context import Mark
from onnxdoctor.inference.facts import UndecidedError
from onnxdoctor.inference.rules.portability.ambiguous_shape import AMBIGUOUS_SHAPE


def dispute(node: Call, subject: str, remedy: str, *marks: Mark) -> None:
    """Warn, and give the reason for whatever the caller then leaves unknown."""
    node.reason = f"onnx and onnxruntime disagree on {subject}"
    node.tolerate(node.reason, remedy, *marks, rule=AMBIGUOUS_SHAPE)


def check_flags(node: Call, *names: str) -> None:
    """For flags that decide a shape. Some code tests them for 1, and some for anything but 0."""
    for name in names:
        if (value := node.attributes.get(name, 0)) not in (0, 1):
            dispute(node, f"`{name}` = {value}", "use 0 or 1")
            raise UndecidedError
