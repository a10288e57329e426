"""The formulas of `infer --cost`, against counts from the shapes that a run really has."""

import json
from math import prod

import numpy as np
import onnx
import pytest

from onnxdoctor.commands.infer import infer
from onnxdoctor.core.settings import Settings
from tests.support import ROOT, SHARED, needs_recent_oracle, needs_shared, session

EXPORTS = sorted((ROOT / "tests/exports/models").glob("*.healthy.*.onnx"))
VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")

pytestmark = needs_recent_oracle


def evaluated(formula, sizes):
    names = {"broadcast": lambda a, b: b if a == 1 else a} | sizes
    return eval(str(formula), {}, names)


def executed(path, feeds):
    """The model, and every value of one run of it."""
    model = onnx.load(path)
    exposed = onnx.load(path)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    values = dict(zip(names, session(exposed).run(None, feeds), strict=True))
    weights = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    return model, weights | feeds | values


def products(node, values):
    """By the textbook, and from other shapes than the formulas use where there is a choice."""
    a, b, *rest = [*(np.shape(values.get(name)) for name in node.input), (), ()]
    out = np.shape(values.get(node.output[0]))
    flags = {attribute.name: attribute.i for attribute in node.attribute}
    match node.op_type:
        case "MatMul" | "MatMulInteger":
            return prod(out) * a[-1]
        case "Gemm":
            return prod(a) * out[1]
        case "Conv":
            return prod(out) * a[1] // flags.get("group", 1) * prod(b[2:])
        case "ConvTranspose":
            return prod(a) * out[1] // flags.get("group", 1) * prod(b[2:])
        case "LSTM" | "GRU":
            gates = 4 if node.op_type == "LSTM" else 3
            return a[0] * a[1] * rest[0][0] * gates * rest[0][2] * (a[2] + rest[0][2])
    return 0


def peak(model, values):
    """By brute force: at each node, every buffer that is made by then and read from then on."""
    nodes, graph = model.graph.node, model.graph
    born = {value.name: 0 for value in graph.input}
    by_elements, buffer = set(born), {}
    for at, node in enumerate(nodes):
        if any(buffer.get(name, name) in born for name in node.input):
            born |= dict.fromkeys(node.output, at)
        if node.op_type not in ("Shape", "Size") and by_elements & set(node.input):
            by_elements.update(node.output)
        if node.op_type in VIEWS:
            buffer[node.output[0]] = buffer.get(node.input[0], node.input[0])
    last = {buffer.get(n, n): at for at, node in enumerate(nodes) for n in node.input}
    last |= {buffer.get(value.name, value.name): len(nodes) for value in graph.output}
    counted = [
        n for n in born if n and n not in buffer and (n in by_elements or values[n].ndim > 1)
    ]
    return max(
        sum(values[n].nbytes for n in counted if born[n] <= at <= last.get(n, born[n]))
        for at in range(len(nodes))
    )


def sizes_of(model, feeds):
    return {
        dim.dim_param: size
        for declared in model.graph.input
        for dim, size in zip(
            declared.type.tensor_type.shape.dim, feeds[declared.name].shape, strict=True
        )
    }


def hold(doctor, path):
    """At the sizes that `run` chooses, and with another batch; as a formula, and pinned."""
    general = infer(path, Settings(), cost=True)
    for pins in ([], ["--dim", f"{general.pinnable.dims[0]}=3"]):
        doctor("run", path, "--no-probes", "--save-inputs", "in.npz", *pins)
        feeds = dict(np.load("in.npz"))
        model, values = executed(path, feeds)
        macs, sizes = sum(products(n, values) for n in model.graph.node), sizes_of(model, feeds)
        shapes = {name: array.shape for name, array in feeds.items()}
        pinned = infer(path, Settings(input_shapes=shapes), cost=True).cost
        assert evaluated(general.cost.macs, sizes) == pinned.macs == macs > 0
        assert sum(part.macs for part in pinned.modules) == macs
        assert sum(part.macs for part in pinned.operators) == macs
        assert sum(part.parameters for part in pinned.modules) == pinned.parameters
        if set(general.cost.example_sizes) <= set(sizes):  # or else data decides
            formula = general.cost.peak_activation_bytes
            assert evaluated(formula, sizes) == pinned.peak_activation_bytes == peak(model, values)


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
def test_an_export(doctor, path):
    hold(doctor, path)


@needs_shared
@pytest.mark.parametrize(
    "name",
    "bert_ts bert_dynamo bert_dynquant gpt2_kv_dynamo llama_kv_ts lstm_gru_ts resnet_qdq unet_ts "  # noqa: SIM905
    "whisper_dynamo".split(),
)
@pytest.mark.slow
def test_a_model_of_the_zoo(doctor, name):
    hold(doctor, SHARED / f"zoo/{name}.onnx")


@needs_shared
def test_the_zoo_is_counted_and_fusing_or_quantising_changes_no_count(doctor):
    report = json.loads(doctor("infer", SHARED / "zoo", "--cost", "--output-format=json").stdout)
    costs = {entry["path"].rpartition("/")[2][:-5]: entry["cost"] for entry in report["models"]}
    assert all(cost["parameters"] and cost["macs"] is not None for cost in costs.values())
    for twins in (
        ("bert_ts", "bert_dynamo", "bert_dynquant", "bert_ortopt", "bert_ortopt_dynquant"),
        ("resnet_ts", "resnet_qdq"),
        ("gpt2_kv_dynamo", "gpt2_kv_ortopt"),
    ):
        assert len({(costs[name]["parameters"], costs[name]["macs"]) for name in twins}) == 1


@pytest.mark.slow
def test_attention_costs_what_its_definition_in_the_standard_does(operator_cases):
    cases = {case.name: case.model for case in operator_cases}
    compared = 0
    for name, model in cases.items():
        if name.startswith("test_attention") and f"{name}_expanded" in cases:
            fused, spelt = (
                infer(m, Settings(), cost=True).cost.macs
                for m in (model, cases[f"{name}_expanded"])
            )
            assert isinstance(fused, int)
            assert spelt in (fused, None), name
            compared += spelt is not None
    assert compared > 40


@pytest.mark.slow
def test_every_operator_of_the_standard_is_counted_or_said_not_to_be(operator_cases):
    missed = set()
    for case in operator_cases:
        result = infer(case.model, Settings(), cost=True)
        assert result.cost is not None, (case.name, result.diagnostics)
        missed |= {e.reason for e in result.cost.uncounted if "no formula" in e.reason}
    known = {"BitCast", "DequantizePacked", "LinearAttention", "Pack", "Unpack"}
    assert {reason.split()[-1] for reason in missed} <= known
