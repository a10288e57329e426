"""`diff` of a transformers checkpoint and its export."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import onnxdoctor
from tests.api.modules import nn, torch
from tests.pipeline import folders

transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.numpy")

pytestmark = pytest.mark.usefixtures("folder")
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 24,
}
TEXT = SIZES | {"vocab_size": folders.V, "initializer_range": 0.3, "pad_token_id": 0}
# All keys and then all values, as onnxruntime-genai lists them.
CACHES = [f"{layer}.{kind}" for kind in ("key", "value") for layer in range(2)]


class Wrapped(nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def exported(model, call, inputs, outputs, axes):
    model.eval().save_pretrained("source")
    Path("m").mkdir()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Wrapped(model, call).eval(), tuple(inputs.values()), "m/model.onnx", dynamo=False,
            input_names=[*inputs], output_names=outputs, dynamic_axes=axes,
        )  # fmt: skip
    folders.write(
        "m", {"config.json": Path("source/config.json").read_text()} | folders.tokenizer()
    )
    return model


def classifier(call=lambda model, ids, mask: model(ids, mask).logits):
    torch.manual_seed(0)
    config = transformers.BertConfig(**TEXT, num_labels=3, attn_implementation="eager")
    inputs = {
        "input_ids": torch.ones(2, 5).long(),
        "attention_mask": torch.ones(2, 5).long().tril(3),
    }
    axes = {name: {0: "batch", 1: "tokens"} for name in inputs}
    return exported(
        transformers.BertForSequenceClassification(config), call, inputs, ["logits"], axes
    )


def decoder(positions=lambda given: given):
    def call(model, ids, mask, places, *past):
        cache = transformers.DynamicCache()
        for layer in range(2):
            cache.update(past[layer], past[2 + layer], layer)
        columns = torch.arange(mask.shape[1])
        is_open = (columns <= columns[-ids.shape[1] :, None]) & mask[:, None, None].bool()
        added = torch.where(is_open, 0.0, -1e9)
        logits = model(ids, added, positions(places), cache, use_cache=True).logits
        return (
            logits,
            *(layer.keys for layer in cache.layers),
            *(layer.values for layer in cache.layers),
        )

    torch.manual_seed(0)
    inputs = {"input_ids": torch.ones(2, 3).long(), "attention_mask": torch.ones(2, 7).long()}
    inputs["position_ids"] = torch.arange(4, 7).repeat(2, 1)
    inputs |= {f"past_key_values.{name}": torch.randn(2, 2, 4, 8) for name in CACHES}
    axes = {
        name: {0: "batch", 2: "past"} if "past" in name else {0: "batch", 1: "tokens"}
        for name in inputs
    }
    axes["attention_mask"] = {0: "batch", 1: "past + tokens"}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**TEXT, attn_implementation="eager")
    )
    return exported(model, call, inputs, ["logits", *(f"present.{name}" for name in CACHES)], axes)


def retrain(key, change):
    weights = safetensors.load_file("source/model.safetensors")
    changed = weights | {key: np.ascontiguousarray(change(weights[key]))}
    safetensors.save_file(changed, "source/model.safetensors", {"format": "pt"})


def test_a_healthy_decoder_matches_with_padding_and_through_its_cache(doctor):
    decoder()
    done = doctor("diff", "source", "m", "--text", "a b c", "--output-format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, {found["match"] for found in report["outputs"].values()}) == (0, {True})
    assert report["coverage"]["padding"] == ["right", "left"]
    assert report["coverage"]["sizes"]["past"][1] > 0
    assert (report["task"]["same_answers"], report["task"]["kl_divergence"] < 1e-6) == (1, True)


def test_compare_torch_pairs_a_cache_by_its_meaning():
    class Alternating(nn.Module):
        def forward(self, x):
            return {"past_key_values": tuple((x + layer, x * (2 + layer)) for layer in range(2))}

    x, names = torch.randn(1, 2, 3, 4), [f"present.{name}" for name in CACHES]
    grouped = Wrapped(nn.Identity(), lambda _, x: (x + 0, x + 1, x * 2, x * 3))
    torch.onnx.export(grouped, (x,), "m.onnx", dynamo=False, output_names=names)
    assert onnxdoctor.compare_torch(Alternating(), "m.onnx", x).ok


def test_positions_that_ignore_the_cache_show_only_through_it():
    decoder(lambda given: given - given[:, :1])
    result = onnxdoctor.diff("source", "m")
    assert result.models[1].errors[0].message.startswith("with the cache, the model first differs")


def test_a_mask_that_was_left_out_shows_only_with_padding():
    classifier(lambda model, ids, mask: model(ids, mask.clamp(1)).logits)
    (error,) = onnxdoctor.diff("source", "m").models[1].errors
    assert error.message.startswith("with padding on the right")


def test_another_weight_is_named_by_its_module():
    classifier()
    assert onnxdoctor.diff("source", "m").ok
    retrain("bert.encoder.layer.1.intermediate.dense.weight", lambda weight: weight[::-1])
    result = onnxdoctor.diff("source", "m/model.onnx")
    assert not result.ok
    assert "layer.1.intermediate.dense" in result.report("json")
    assert result.divergence.first.b.node.endswith("layer.1/intermediate/dense/Add")


@pytest.mark.parametrize("is_pickled", [False, True])
def test_a_weight_that_hardly_moves_the_outputs_is_still_found(is_pickled):
    torch.manual_seed(0)
    config = transformers.ConvNextConfig(hidden_sizes=[8] * 4, depths=[1] * 4, image_size=32)
    model = transformers.ConvNextForImageClassification(config)
    exported(
        model,
        lambda model, x: model(x).logits,
        {"pixel_values": torch.randn(1, 3, 32, 32)},
        ["logits"],
        {},
    )
    folders.write("m", {"config.json": {"model_type": "convnext"}})
    key = "convnext.encoder.stages.1.layers.0.pwconv2.weight"
    assert onnxdoctor.diff("source", "m").ok
    retrain(key, lambda weight: weight[::-1])
    if is_pickled:
        stored = Path("source/model.safetensors")
        torch.save(type(model).from_pretrained("source").state_dict(), "source/pytorch_model.bin")
        stored.unlink()
    result = onnxdoctor.diff("source", "m")
    assert (result.outputs["logits"].match, key in result.models[1].errors[0].message) == (
        True,
        True,
    )


def test_an_ending_that_the_export_added_is_named_as_the_cause():
    classifier(lambda model, ids, mask: model(ids, mask).logits.sigmoid())
    assert "the cause: with `logits` taken from before its sigmoid" in onnxdoctor.diff(
        "source", "m"
    ).report("json")


def test_a_checkpoint_with_code_of_its_own_is_refused(doctor):
    classifier()
    folders.write("source", {"own.py": f"open({str(Path('ran').absolute())!r}, 'w')"})
    folders.change("source/config.json", model_type="own", auto_map={"AutoConfig": "own.Own"})
    done = doctor("diff", "source", "m")
    assert (done.exit_code, "never runs that" in done.stderr, Path("ran").exists()) == (
        2,
        True,
        False,
    )
