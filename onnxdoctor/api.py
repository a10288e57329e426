"""The Python interface. It reads no configuration file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from onnxdoctor.commands import check as checking
from onnxdoctor.commands import infer as inferring
from onnxdoctor.commands.guard import Access, guard
from onnxdoctor.core import catalogue
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.core.settings import Selection, Settings
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.targets.names import parse_targets

if TYPE_CHECKING:
    from onnxdoctor.model.reader import Source

Result = TypeVar("Result", bound=ModelResult)


def check(
    model: Source,
    *,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    target: str | Iterable[str] | None = None,
    weights: bool = False,
    ignore_declared: bool = False,
    custom_ops: Iterable[str | Path] = (),
) -> CheckResult:
    """Find every fault in a path, bytes or a ModelProto. Raises DoctorError for wrong usage."""
    selection = Selection(None if select is None else _names(select), (), _names(ignore))
    settings = _settings(
        dims,
        input_shapes,
        custom_ops,
        selection=(selection,),
        targets=parse_targets(target or ()),
        weights=weights,
        ignore_declared=ignore_declared,
    )
    return _with_valid_pins(checking.check(model, settings), settings)


def infer(
    model: Source,
    *,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    ignore_declared: bool = False,
    why: Sequence[str] = (),
    output: str | Path | None = None,
    custom_ops: Iterable[str | Path] = (),
) -> InferResult:
    """Work out every type and shape. With `output`, also save the annotated model there."""
    settings = _settings(dims, input_shapes, custom_ops, ignore_declared=ignore_declared)
    if output:
        source = (
            [Access(Path(model), "the model", is_model=True)]
            if isinstance(model, str | os.PathLike)
            else []
        )
        own = (Access(file, "`custom_ops`") for file in settings.custom_ops)
        guard([*source, *own], [Access(Path(output), "`output`", is_model=True)])
    explain = [why] if isinstance(why, str) else why
    result = inferring.infer(model, settings, explain, Path(output) if output else None)
    return _with_valid_pins(result, settings)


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


def _names(given: Iterable[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    catalogue.validate(names, "in the selection")
    return names


def _settings(
    dims: Mapping[str, int] | None,
    shapes: Mapping[str, Sequence[int]] | None,
    custom_ops: Iterable[str | Path],
    **others: Any,
) -> Settings:
    sizes = {name: int(size) for name, size in (dims or {}).items()}
    whole = {name: tuple(map(int, shape)) for name, shape in (shapes or {}).items()}
    if any(size < 0 for size in (*sizes.values(), *(s for shape in whole.values() for s in shape))):
        raise DoctorError("a pinned size must be 0 or more")
    files = [custom_ops] if isinstance(custom_ops, str | Path) else custom_ops
    return Settings(dims=sizes, input_shapes=whole, custom_ops=tuple(map(Path, files)), **others)


def _with_valid_pins(result: Result, settings: Settings) -> Result:
    if result.pinnable is not None:
        result.pinnable.require(settings.dims, settings.input_shapes)
    return result
