"""`onnxdoctor.infer`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from onnxdoctor.api import arguments, folders
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, in_keywords
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.showing import ShownModel
from onnxdoctor.commands import infer as command
from onnxdoctor.commands.guard import guard
from onnxdoctor.core import inferred
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.reader import Source
from onnxdoctor.model.types import to_proto
from onnxdoctor.report.view import View
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True, kw_only=True, repr=False)
class InferResult(ShownModel, inferred.InferResult):
    """The type of every value, and what the model needs of its inputs' sizes."""


@in_keywords
def infer(
    model: Source,
    *,
    variant: str | None = None,
    dims: Dims = None,
    input_shapes: Shapes = None,
    ignore_declared: bool = False,
    why: Names = (),
    cost: bool = False,
    output: File | None = None,
    custom_ops: Files = (),
    config: File | None = None,
    fail_on: str | None = None,
    filter: Names = (),  # noqa: A002 - each is named after its option
    unknown: bool = False,
    all: bool = False,  # noqa: A002
) -> InferResult:
    """Work out every type and shape. With `output`, also save the annotated model there."""
    own = arguments.settings(
        dims, input_shapes, custom_ops, fail_on, ignore_declared=ignore_declared
    )
    configured = Configured(config)
    files = folders.Files(model, variant)
    files.require_one(output=output)
    target = arguments.file("output", output)
    guard(
        arguments.reads(own, *files.models) + configured.reads,
        [*arguments.access("output", target, is_model=True)],
    )
    work = partial(command.infer, explain=arguments.names(why), output=target, cost=cost)
    result, each = files.examine(work, lambda m: configured.under(own, m, fail_on), own)
    view = View("infer", everything=all, patterns=arguments.names(filter), unknown_only=unknown)
    return InferResult.of(result, view, files=each)


def infer_function(
    function: pb.FunctionProto,
    inputs: Sequence[ValueType | pb.TypeProto | None],
    attributes: Mapping[str, Any] | Iterable[pb.AttributeProto] = (),
    *,
    functions: Iterable[pb.FunctionProto] = (),
) -> InferResult:
    """Infer one call of `function`, which may call `functions`. None is an absent input.

    The result's `outputs` are the function's, and `values` has their types.
    """
    from onnx.helper import make_attribute

    if len(inputs) > len(function.input):
        raise DoctorError(f"`{function.name}` has {len(function.input)} inputs, not {len(inputs)}")
    if isinstance(attributes, Mapping):
        attributes = [make_attribute(name, value) for name, value in attributes.items()]
    model = pb.ModelProto(ir_version=pb.IR_VERSION, opset_import=function.opset_import)
    if all(entry.domain != function.domain for entry in model.opset_import):
        model.opset_import.add(domain=function.domain, version=1)
    model.functions.extend([function, *(other for other in functions if other != function)])
    graph = model.graph
    call = graph.node.add(
        op_type=function.name,
        domain=function.domain,
        overload=function.overload,
        output=function.output,
        attribute=attributes,
    )
    for name, given in zip(function.input, inputs, strict=False):
        call.input.append("" if given is None else name)
        if given is not None:
            graph.input.add(
                name=name, type=given if isinstance(given, pb.TypeProto) else to_proto(given)
            )
    graph.output.extend(pb.ValueInfoProto(name=name) for name in function.output)
    return infer(model)
