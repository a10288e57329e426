"""The one door to onnx on the static path, and to all that is private in it.

Each private entry point spares us `import onnx`. Where one is gone, the public way takes over.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from onnxdoctor.support import onnx_shortcut

if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb

    _native: Any
else:
    pb, _native = onnx_shortcut.load() or (
        import_module("onnx"),
        sys.modules.get("onnx.onnx_cpp2py_export"),
    )

__all__ = ["pb"]


def _either(private: Callable[[], Any], module: str, public: Callable[[Any], Any]) -> Any:
    try:
        return private()
    except (AttributeError, TypeError):
        return public(import_module(module))


def definitions() -> Any:
    """As `onnx.defs`."""
    return _either(lambda: _native.defs, "onnx.defs", lambda defs: defs)


def newest_opsets() -> dict[str, int]:
    every = definitions().get_all_schemas
    found: dict[str, int] = _either(
        lambda: {domain: span[1] for domain, span in _native.defs.schema_version_map().items()},
        "onnx.defs",
        lambda _: {
            s.domain: s.since_version for s in sorted(every(), key=lambda s: s.since_version)
        },
    )
    return found


def default_of(attribute: Any) -> pb.AttributeProto:
    """Of an attribute in a schema, onnx's or onnxruntime's. Empty if it shows none."""
    found: pb.AttributeProto = _either(
        lambda: pb.AttributeProto.FromString(attribute._default_value),
        "onnx.defs",
        lambda _: getattr(attribute, "default_value", pb.AttributeProto()),
    )
    return found


def parse_text(text: str) -> pb.ModelProto:
    """Raises ValueError with the parser's complaint."""

    def private() -> pb.ModelProto:
        parsed, complaint, content = _native.parser.parse_model(text)
        if not parsed:
            raise ValueError(complaint.decode(errors="replace"))
        return pb.ModelProto.FromString(content)

    def public(parser: Any) -> Any:
        try:
            return parser.parse_model(text)
        except parser.ParseError as error:
            raise ValueError(error.args[0].decode(errors="replace")) from None

    model: pb.ModelProto = _either(private, "onnx.parser", public)
    return model


def print_text(model: pb.ModelProto) -> str:
    private = lambda: _native.printer.model_to_text(model.SerializeToString())  # noqa: E731
    return str(_either(private, "onnx.printer", lambda printer: printer.to_text(model)))


def objections() -> tuple[type[Exception], ...]:
    """What `infer_node` raises for a node that it finds at fault."""

    def errors(onnx: Any) -> Any:
        return onnx.shape_inference.InferenceError, onnx.checker.ValidationError

    return tuple(_either(lambda: errors(_native), "onnx", errors))


def infer_node(
    schema: Any, node: pb.NodeProto, types: dict[str, pb.TypeProto], data: dict[str, pb.TensorProto]
) -> dict[str, pb.TypeProto]:
    """onnx's own inference for one node. Raises whatever onnx raises."""

    def private() -> dict[str, pb.TypeProto]:
        found = _native.defs.OpSchema._infer_node_outputs(
            schema,
            node.SerializeToString(),
            {name: value.SerializeToString() for name, value in types.items()},
            {name: value.SerializeToString() for name, value in data.items()},
            {},
            {schema.domain: schema.since_version},
            pb.IR_VERSION,
        )
        return {name: pb.TypeProto.FromString(value) for name, value in found.items()}

    def public(inference: Any) -> Any:
        opset = pb.OperatorSetIdProto(domain=schema.domain, version=schema.since_version)
        return inference.infer_node_outputs(schema, node, types, data, opset_imports=[opset])

    return dict(_either(private, "onnx.shape_inference", public))
