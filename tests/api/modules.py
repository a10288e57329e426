"""What the tests of `compare_torch` share. Importing this skips them where torch is absent."""

import io
import warnings

import pytest

torch = pytest.importorskip("torch", reason="compare_torch needs the extra `torch`")
nn, functional = torch.nn, torch.nn.functional

TIME = {0: "batch", 1: "time"}
IMAGE = {0: "batch", 2: "height", 3: "width"}


class Net(nn.Module):
    """A module from a function of itself and its inputs, and from its submodules."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


class Pair(Net):
    def forward(self, x, y):
        return self.function(self, x, y)


def export(module, args, axes=(), *, dynamo, names=None, kwargs=None):
    """The model's bytes. `axes` has the dynamic ones of each argument."""
    names = names if names is not None else ["x", "y"][: len(args)]
    options = {"kwargs": kwargs, "input_names": names}
    with warnings.catch_warnings(action="ignore"):
        if dynamo:
            pytest.importorskip("onnxscript", reason="PyTorch's newer exporter needs it")
            program = torch.onnx.export(
                module.eval(),
                args,
                dynamic_shapes=axes or None,
                dynamo=True,
                verbose=False,
                **options,
            )
            return program.model_proto.SerializeToString()
        stream, dynamic = io.BytesIO(), dict(zip(names, axes, strict=False))
        torch.onnx.export(
            module.eval(), args, stream, dynamic_axes=dynamic, dynamo=False, **options
        )
        return stream.getvalue()


def said(result):
    """The report, without the breaks of its lines."""
    return " ".join(str(result).split())


both_exporters = pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
