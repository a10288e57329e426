"""`check` on a folder names what does not fit, once, with the file, the key and both values."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxdoctor
from tests.pipeline import folders
from tests.pipeline.folders import V, change, write

pytestmark = pytest.mark.usefixtures("folder")


def found(root="m", **options):
    result = onnxdoctor.check(root, select="folder", **options)
    return [f"{d.severity}[{d.rule}]: {d.message}" for d in result.diagnostics]


def genai(folder):
    names = (
        {"past_value_names": "past_key_values.%d.key"},
        {"present_value_names": "present.%d.key"},
    )
    decoder = {"filename": "model.onnx", "head_size": 4, "inputs": names[0], "outputs": names[1]}
    settings = {"model": {"decoder": decoder, "eos_token_id": 1, "vocab_size": V}}
    return write(folders.language_model(folder), {"genai_config.json": settings})


def fixed_inside(folder):
    """It declares any size, and adds position embeddings of one."""
    model = folders.graph(
        """g (float[batch,3,height,width] pixel_values) => (float[batch,3] logits) {
        placed = Add (pixel_values, places)  logits = ReduceMean <keepdims = 0> (placed, axes) }""",
        places=np.ones((8, 8)),
        axes=[2, 3],
    )
    return write(folders.classifier(folder), {"model.onnx": model})


BUILDERS = [
    folders.language_model,
    folders.translator,
    folders.whisper,
    folders.listener,
    folders.classifier,
    folders.sentiment,
    folders.embedder,
    genai,
    fixed_inside,
]


@pytest.mark.parametrize("build", BUILDERS)
def test_a_healthy_folder_has_no_finding(build):
    assert found(build("m")) == []


def spoil(file, key, value):
    path = Path("m", file)
    content = inner = json.loads(path.read_text()) if path.exists() else {}
    *sections, last = key.split(".")
    for section in sections:
        inner = inner[section]
    inner[last] = value
    write("m", {file: content})


LM, PAIR, SPEECH, SEEING = (
    folders.language_model,
    folders.translator,
    folders.whisper,
    folders.classifier,
)
CONFIG, GENERATION, GENAI, PREPROCESSOR = (
    f"{n}config.json" for n in ("", "generation_", "genai_", "preprocessor_")
)
SPOILT = [
    (
        LM,
        CONFIG,
        "num_hidden_layers",
        5,
        "error[cache-settings]",
        "is 5, but `model.onnx` has a cache for 1 layer",
    ),
    (PAIR, CONFIG, "num_decoder_layers", 2, "error[cache-settings]", "is 2"),
    (LM, CONFIG, "num_key_value_heads", 2, "error[cache-settings]", "float32[batch, 1, "),
    (LM, CONFIG, "head_dim", 8, "error[cache-settings]", "is 8"),
    (
        LM,
        CONFIG,
        "vocab_size",
        50,
        "warning[vocabulary-size]",
        f"is 50, but `model.onnx` has {V} tokens",
    ),
    (folders.listener, CONFIG, "vocab_size", 32, "warning[vocabulary-size]", "has 8 tokens"),
    (LM, GENERATION, "eos_token_id", 5000, "warning[special-token]", f"the tokens 0 to {V - 1}"),
    (PAIR, GENERATION, "decoder_start_token_id", 99, "error[special-token]", "is 99"),
    (PAIR, CONFIG, "decoder_start_token_id", 3, "warning[special-token]", "is 0, but"),
    (LM, GENERATION, "eos_token_id", [7], "warning[stop-token]", "does not stop at 1 (`<end>`)"),
    (
        genai,
        GENERATION,
        "eos_token_id",
        [1, 3],
        "warning[stop-token]",
        "does not stop at 3 (`<user>`)",
    ),
    (
        SEEING,
        CONFIG,
        "id2label",
        {"0": "a", "1": "b"},
        "warning[label-count]",
        "has 2 labels, but `model.onnx` scores 3",
    ),
    (
        SEEING,
        PREPROCESSOR,
        "size",
        12,
        "error[picture-size]",
        "12×12, but `model.onnx` takes float32[batch, 3, 8, 8]",
    ),
    (
        fixed_inside,
        PREPROCESSOR,
        "size",
        {"height": 8, "width": 9},
        "error[picture-size]",
        "8×9, but this Add",
    ),
    (SPEECH, PREPROCESSOR, "feature_size", 128, "error[sound-settings]", "is 128, but"),
    (SPEECH, PREPROCESSOR, "sampling_rate", 8000, "error[sound-settings]", "make 50 frames"),
    (folders.listener, CONFIG, "sampling_rate", 8000, "warning[sound-settings]", "is 16000, but"),
    (genai, GENAI, "model.decoder.head_size", 64, "error[cache-settings]", "is 64"),
    (
        genai,
        GENAI,
        "model.decoder.filename",
        "gone.onnx",
        "error[genai-name]",
        "has only `model.onnx`",
    ),
    (
        genai,
        GENAI,
        "model.decoder.inputs.input_ids",
        "ids",
        "error[genai-name]",
        "has no such input",
    ),
    (
        genai,
        GENAI,
        "model.decoder.outputs.present_key_names",
        "k%d",
        "error[genai-name]",
        "no such output",
    ),
]


@pytest.mark.parametrize(("build", "file", "key", "value", "label", "words"), SPOILT)
def test_a_spoilt_setting_is_named_once(build, file, key, value, label, words):
    root = build("m")
    for path in [*root.rglob("*.onnx")]:  # a variant must not repeat the finding
        write(".", {path.with_stem(f"{path.stem}_q8"): onnx.load(path)})
    spoil(file, key, value)
    (finding,) = found()
    assert finding.startswith(label)
    assert f"`{key}` in `{file}`" in finding
    assert words in finding


@pytest.mark.parametrize(
    ("build", "file", "changes"),
    [
        (LM, GENERATION, {"eos_token_id": [1, 3], "pad_token_id": -1}),
        (LM, CONFIG, {"num_hidden_layers": 2, "layer_types": ["conv", "full_attention"]}),
        (LM, CONFIG, {"num_attention_heads": 4, "multi_query": True}),
        (LM, CONFIG, {"num_attention_heads": 4, "num_key_value_heads": 1}),
        (LM, CONFIG, {"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}),
        (SEEING, PREPROCESSOR, {"size": 12, "do_center_crop": True, "crop_size": 8}),
        (SEEING, PREPROCESSOR, {"size": 12, "do_resize": False}),
    ],
)
def test_settings_that_only_look_wrong(build, file, changes):
    change(build("m") / file, **changes)
    assert found() == []


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    "junk", [None, "x", -1, 0, 1.5, True, [], [None], [[1]], {}, {"a": 1}], ids=repr
)
def test_settings_of_any_type_break_nothing(build, junk):
    def spoilt(content):
        return {
            key: spoilt(item) if isinstance(item, dict) else junk for key, item in content.items()
        }

    for path in [*build("m").glob("*.json")]:
        content = json.loads(path.read_text())
        write("m", {path.name: spoilt(content) if isinstance(content, dict) else [junk, *content]})
    assert [finding for finding in found() if "internal-error" in finding] == []


def test_an_encoder_of_another_size_is_found_with_or_without_settings(doctor):
    write(folders.translator("m"), {"encoder_model.onnx": folders.text_encoder(width=6)})
    (finding,) = found()
    assert "float32[batch, seq, 6], but `decoder_model.onnx` takes it" in finding
    result = onnxdoctor.run("m", text="a", no_probes=True)
    assert (result.answers, {d.rule for d in result.errors}) == ((), {"graph-misfit", "no-answer"})
    for path in Path("m").glob("*.json"):
        path.unlink()
    assert doctor("check", "m").exit_code == 1
    assert doctor("check", *Path("m").iterdir()).exit_code == 0  # each is sound by itself


def test_a_cache_that_the_next_step_cannot_take():
    later = folders.second_half("later")
    later.graph.input[2].type.tensor_type.shape.dim[1].dim_value = 2
    write(folders.translator("m"), {"decoder_with_past_model.onnx": later})
    (finding,) = found()
    assert "`present.0.encoder.key` as float32[batch, 1, source, 4], but" in finding
    later.graph.input[2].name = "past_key_values.1.encoder.key"
    write("m", {"decoder_with_past_model.onnx": later})
    assert "`decoder_model.onnx` gives no `present` for it" in found()[0]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("decoder_with_past_model", folders.second_half("later", seed=1)),
        ("decoder_model_merged", folders.second_half("merged", seed=1)),
        ("encoder_model", folders.text_encoder(seed=1)),
        ("encoder_model_fp16", folders.text_encoder(seed=1)),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_file_from_another_checkpoint(name, model):
    write(folders.translator("m"), {f"{name}.onnx": model})
    (finding,) = found()
    assert finding.startswith(f"warning[stale-graph]: `{name}.onnx`")
    assert "`table`" in finding


def test_weights_that_are_rounded_or_transposed_are_the_same():
    half = folders.graph(
        """g (int64[batch,seq] input_ids) => (float[batch,seq,4] last_hidden_state) {
        wide = Cast <to = 1> (kept)  table = Transpose (wide)
        last_hidden_state = Gather (table, input_ids) }"""
    )
    kept = folders.table().T.astype(np.float16)
    half.graph.initializer.append(onnx.numpy_helper.from_array(kept, "kept"))
    assert found(write(folders.translator("m"), {"encoder_model_fp16.onnx": half})) == []


def test_a_tokenizer_of_another_model():
    write(folders.language_model("m"), folders.tokenizer([*folders.WORDS, "t", "u"]))
    has = f"has {V + 2} tokens, but `model.onnx` has embeddings for {V}"
    assert found() == [f"error[vocabulary-size]: `model.vocab` in `tokenizer.json` {has}"]
    write("m", folders.tokenizer(folders.WORDS[:6]))
    assert found()[0].startswith("warning[vocabulary-size]")


def test_a_missing_half():
    (folders.translator("m") / "encoder_model.onnx").unlink()
    assert ["has no encoder" in finding for finding in found()] == [True]


def test_stages_that_no_graph_holds():
    folders.embedder("m", "Pooling", "Dense")
    write("m", {"2_Dense/config.json": {"in_features": 4, "out_features": 2}})
    assert "lists Pooling (`1_Pooling`) and Dense (`2_Dense`)" in found()[0]
    text = """g (int64[batch,seq] input_ids) => (float[batch,4] sentence_embedding) {
        rows = Gather (table, input_ids)
        sentence_embedding = ReduceMean <keepdims = 0> (rows, one) }"""
    write("m", {"onnx/model.onnx": folders.graph(text, table=folders.table(), one=[1])})
    assert "lists Dense (`2_Dense`), which" in found()[0]
    write("m", {"2_Dense/config.json": {"in_features": 4, "out_features": 4}})
    assert found() == []


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", '{"model_type": "x",}', "it is not JSON"),
        ("generation_config.json", "", "it is empty"),
        (
            "tokenizer.json",
            "version https://git-lfs.github.com/spec/v1\n",
            "it is a Git LFS pointer",
        ),
    ],
)
def test_settings_that_cannot_be_read(file, content, cause):
    (finding,) = found(write(folders.language_model("m"), {file: content}))
    assert finding.startswith(f"error[unreadable-settings]: `{file}` cannot be read: {cause}")
