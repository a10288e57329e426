"""`compare_torch` names the module in which an export goes wrong."""

import pickle

import numpy as np
import onnx
import pytest

import onnxdoctor
from onnxdoctor import compare_torch
from tests.api.modules import (
    IMAGE,
    TIME,
    Net,
    Pair,
    both_exporters,
    export,
    functional,
    nn,
    said,
    torch,
)


def between(middle):
    return Net(
        lambda net, x: net.last(net.block(net.first(x))),
        first=nn.Linear(4, 4),
        block=Net(lambda net, x: x + net.middle(net.norm(x)), norm=nn.LayerNorm(4), middle=middle),
        last=nn.Linear(4, 3),
    )


BRANCHES = {
    "adds a step": lambda _, x: x * 2 if x.shape[1] > 12 else x,
    "drops a step": lambda _, x: x if x.shape[1] > 12 else x * 2,
    "before a submodule": lambda net, x: net.a(x.flip(1) if x.shape[1] > 12 else x),
    "between submodules": lambda net, x: net.b(x) if x.shape[1] > 12 else net.a(x),
}


@both_exporters
@pytest.mark.parametrize("branch", BRANCHES)
def test_a_python_branch_on_a_size(branch, dynamo):
    module = between(Net(BRANCHES[branch], a=nn.Linear(4, 4), b=nn.Linear(4, 4)))
    x = torch.randn(2, 5, 4)
    model = export(module, (x,), (TIME,), dynamo=dynamo)
    assert compare_torch(module, model, x, no_probes=True).ok
    result = compare_torch(module, model, x)
    assert (result.ok, result.module, len(result.diagnostics)) == (False, "block.middle", 1)
    assert "with time = 16, the model first differs from PyTorch in `block.middle`" in repr(result)
    assert "its Python code goes on to" in said(result)
    assert "at test_torch_faults.py:" in said(result)
    wrong = [trial.sizes["time"] for trial in result.trials if trial.match == "differs"]
    assert wrong == [16, 65, 300, 1040]
    expected = module(torch.tensor(result.inputs["x"]))
    assert not onnxdoctor.run(model, result.inputs, expect=expected).ok


@pytest.mark.parametrize(
    ("function", "sizes"),
    [
        (lambda _, x: x if x.shape[0] == 1 else x - x.mean(0), "batch = 1"),
        (lambda _, x: x if x.shape[1] % 2 else -x, "time = 2"),
        (lambda _, x: -x if x.shape[0] > 2 and x.shape[1] > 5 else x, "batch = 4 and time = 10"),
        (lambda _, x: x / float(x.shape[1]), "time = 2"),
        (lambda _, x: sum(x[:, step : step + 1] for step in range(x.shape[1])), "time = 6"),
        (
            lambda _, x: (
                x.reshape(10, 4).relu().reshape(x.shape) if x.shape[:2] == (2, 5) else x.relu()
            ),
            "batch = 1",
        ),
        (lambda _, x: x.reshape(len(x), -1).relu().reshape(len(x), -1, 4), "batch = 1"),
    ],
)
def test_other_things_that_tracing_keeps(function, sizes):
    module, x = between(Net(function)), torch.randn(2, 5, 4)
    result = compare_torch(module, export(module, (x,), (TIME,), dynamo=False), x)
    assert (result.ok, result.module) == (False, "block.middle")
    assert any(
        trial.match in ("differs", "fails")
        and sizes == " and ".join(f"{n} = {s}" for n, s in trial.sizes.items())
        for trial in result.trials
    )


def test_a_branch_on_a_value_that_an_example_of_zeros_hides():
    module = Net(lambda net, x: net.gate(x) + 1, gate=Net(lambda _, x: x * 3 if x.any() else x))
    x = torch.zeros(2, 4)
    result = compare_torch(module, export(module, (x,), dynamo=False), x)
    assert result.module == "gate"
    assert result.errors[0].message.startswith("on other values")


def test_one_tensor_as_the_example_of_two_inputs():
    module, x = Pair(lambda _, x, y: x * y), torch.randn(2, 4)
    result = compare_torch(module, export(module, (x, x), dynamo=True), (x, x))
    assert result.errors[0].help.startswith("`x` and `y` were one tensor")


def test_sizes_can_be_named():
    module = between(Net(lambda _, x: -x if x.shape[1] == 77 else x))
    x = torch.randn(2, 5, 4)
    model = export(module, (x,), (TIME,), dynamo=False)
    assert compare_torch(module, model, x, dims={"time": [76, 78]}).ok
    assert compare_torch(module, model, x, dims={"time": 77}).module == "block.middle"


@both_exporters
def test_a_wrong_weight_in_each_layer(dynamo):
    layers = nn.ModuleList(between(nn.Linear(4, 4)).block for _ in range(2))
    module = Net(
        lambda net, x: net.head(net.layers[1](net.layers[0](net.words(x)))),
        words=nn.Embedding(9, 4),
        layers=layers,
        head=nn.Sequential(nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Linear(4, 2)),
    )
    x = torch.randint(0, 9, (2, 5))
    model = export(module, (x,), (TIME,), dynamo=dynamo)
    bare = onnx.load_from_string(model)
    for node in bare.graph.node:
        node.ClearField("metadata_props")
    for name, parameter in module.named_parameters():
        kept = parameter.detach().clone()
        parameter.data += 0.1 * torch.randn_like(parameter)
        for form in (model, bare) if dynamo else (model,):
            assert compare_torch(module, form, x).module == name.rpartition(".")[0]
        parameter.data = kept


@both_exporters
def test_a_convolution_and_its_folded_norm_are_named_together(dynamo):
    def stage():
        return nn.Sequential(
            nn.Conv2d(3, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(inplace=True)
        )

    module = Net(lambda net, x: net.b(x + net.a(x)), a=stage(), b=stage())
    for part in (module.a[1], module.b[1]):
        part.running_var += 2
    x = torch.randn(2, 3, 8, 8)
    model = export(module, (x,), dynamo=dynamo)
    module.b[1].running_mean += 0.1
    result = compare_torch(module, model, x)
    assert result.module == "b.0"
    assert "it may as well be `b.1` (BatchNorm2d)" in said(result)


@both_exporters
def test_a_wrong_interpolation_mode(dynamo):
    def build(mode, inner):
        def decode(net, x):
            return net.conv(functional.interpolate(x, scale_factor=2.0, mode=inner))

        torch.manual_seed(0)
        return Net(
            lambda net, x: net.decoder(net.up(net.stem(x))),
            stem=nn.Conv2d(3, 2, 1),
            up=nn.Upsample(scale_factor=2, mode=mode),
            decoder=Net(decode, conv=nn.Conv2d(2, 2, 1)),
        )

    x = torch.randn(2, 3, 8, 12)
    model = export(build("nearest", "nearest"), (x,), (IMAGE,), dynamo=dynamo)
    for module, name in (
        (build("bilinear", "nearest"), "up"),
        (build("nearest", "bicubic"), "decoder"),
    ):
        result = compare_torch(module, model, x)
        assert (result.module, result.errors[0].location.op_type) == (name, "Resize")
        assert "mode = nearest" in said(result)


@both_exporters
@pytest.mark.parametrize("is_in_model", [False, True])
def test_a_step_that_only_one_side_has(dynamo, is_in_model):
    module, x = between(nn.ReLU() if is_in_model else nn.Identity()), torch.randn(2, 5, 4)
    model = export(module, (x,), dynamo=dynamo)
    module.block.middle = nn.Identity() if is_in_model else nn.ReLU()
    assert compare_torch(module, model, x).module == "block.middle"


def test_small_results_do_not_hide_below_the_tolerance():
    module, x = Net(lambda net, x: net.a(x) * 1e-7, a=nn.Linear(4, 4)), torch.randn(2, 4)
    model = export(module, (x,), dynamo=False)
    module.a.weight.data *= 1.1
    assert compare_torch(module, model, x).module == "a"
    assert compare_torch(module, model, x, atol=1e-5).ok


def test_an_export_in_training_mode():
    module, x = between(Net(lambda _, x: functional.dropout(x, 0.5, True))), torch.randn(2, 5, 4)
    model = export(module, (x,), dynamo=True)
    module.block.middle = nn.Dropout(0.5)
    assert not compare_torch(module, model, x, fail_on="warning").ok
    result = compare_torch(module, model, x, optimization="none")
    assert (result.module, result.errors[0].help) == (
        "block.middle",
        "call `module.eval()` before the export",
    )


def test_outputs_whose_names_are_swapped():
    module, x = Net(lambda _, x: {"low": x - 1, "high": x + 1}), torch.randn(2, 4)
    model = onnx.load_from_string(export(module, (x,), dynamo=False))
    for output, name in zip(model.graph.output, ("high", "low"), strict=True):
        model.graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
        output.name = name
    result = compare_torch(module, model, x)
    assert [found.match for found in result.comparisons.values()] == [False, False]
    twin = pickle.loads(pickle.dumps(result))
    assert (twin, str(twin)) == (result, str(result))
    np.testing.assert_array_equal(twin.inputs["x"], x)
