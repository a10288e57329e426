"""The model departs from the specification in a way that onnxruntime accepts.

Exporters ship these, so they are no errors, but another runtime or onnx's checker may refuse
them: STFT on a signal of rank 2, a scalar where a vector belongs, a Loop value that enters as an
optional and leaves bare, a size declared as -1, an attribute that the called function lacks, a
mode from another opset, the domain spelt `ai.onnx` on a node, or an element type that is newer
than the IR version.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,64] audio) => (float[1,?,?,2] y) <int64 hop = {8}, int64 frame = {16}> {
  y = STFT (audio, hop, , frame)
}
```

## How to mend it

Follow the help if the model must run elsewhere.
"""

from collections.abc import Iterator
from itertools import islice

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Examined, Finding
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import declared_as
from onnxdoctor.support.wording import did_you_mean


def check(subject: Examined) -> Iterator[Finding]:
    model = subject.model
    if node := next((n for graph in model.graphs for n in graph.spelling_domain), None):
        yield Finding(
            NONSTANDARD_USAGE,
            "a node spells the default domain `ai.onnx`",
            "leave its `domain` empty",
            node,
        )
    for call in model.nodes if model.functions else ():
        function = getattr(model.functions.get(call.key), "proto", None)
        if isinstance(function, pb.FunctionProto):
            known = [*function.attribute, *(default.name for default in function.attribute_proto)]
            for name in (a.name for a in call.attributes if a.name not in known):
                message = f"the function has no attribute `{name}`, so setting it does nothing"
                yield Finding(
                    NONSTANDARD_USAGE, message, f"remove it{did_you_mean(name, known)}", call
                )
    declarations = [(declared_as(s), place) for s, place in model.distinct_declarations.items()]
    negative = (
        place
        for declared, place in declarations
        for size in declared.sizes
        if isinstance(size, int) and size < 0
    )
    for graph, name in islice(negative, 1):
        message = f"`{name}` is declared with a negative size, which onnx takes for a number"
        yield Finding(
            NONSTANDARD_USAGE,
            message,
            "give a size that varies a name, or leave it empty",
            graph,
            name,
        )
    codes = {stored.proto.data_type for stored in subject.tensors}
    codes.update(code for declared, _ in declarations for code in declared.codes)
    newest = max(
        (dtypes.BY_CODE[code] for code in codes if code in dtypes.BY_CODE),
        key=lambda d: (d.since_ir, d.code),
        default=None,
    )
    if newest and 0 < model.proto.ir_version < newest.since_ir:
        yield Finding(
            NONSTANDARD_USAGE,
            f"{newest.name} came with IR version {newest.since_ir}, "
            f"but the model has {model.proto.ir_version}",
            f"set `ir_version` to {newest.since_ir}",
        )


NONSTANDARD_USAGE = Rule(__name__, WARNING, check=check)
