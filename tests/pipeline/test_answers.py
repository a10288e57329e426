"""Each task gives the answer that can be worked out from its tiny model."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import onnxdoctor
from tests.pipeline import folders
from tests.pipeline.folders import change, continuation, ids_of, paint, record, write

pytestmark = pytest.mark.usefixtures("folder")


def answer(model, inputs=None, **options):
    result = onnxdoctor.run(model, inputs, no_probes=True, **options)
    assert [found.message for found in result.errors] == []
    (only,) = result.answers
    return only


@pytest.mark.parametrize("cache", [True, False])
def test_a_decoder_continues_a_text(cache):
    found = answer(folders.language_model("m", cache=cache), text="c d h", max_new_tokens=6)
    assert (found.text, found.finished) == (continuation(ids_of("c d h"), 6), False)
    assert len(found.text.split()) > 3


def test_generation_ends_at_the_stop_token():
    folders.language_model("m")
    change("m/generation_config.json", eos_token_id=[1, *ids_of(continuation([6], 3))[2:]])
    found = answer("m", text="c")
    assert (found.text, found.finished) == (continuation([6], 2), True)


def test_generation_ends_where_the_positions_do():
    change(folders.language_model("m") / "config.json", max_position_embeddings=4)
    assert answer("m", text="c d h").text == continuation(ids_of("c d h"), 2)


def test_the_chat_template_is_applied():
    folders.language_model("m", chat_template="<user> {{ messages[0].content }} c")
    assert answer("m", text="b", max_new_tokens=4).text == continuation(ids_of("<user> b c"), 4)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({}, "d"),
        ({"suppress_tokens": [7]}, "e"),
        ({"begin_suppress_tokens": [7]}, "e"),
        ({"bad_words_ids": [[7, 7]]}, "e"),
        ({"bad_words_ids": [[6, 7]]}, "d"),
        ({"repetition_penalty": 2}, "e"),
        ({"no_repeat_ngram_size": 1}, "e"),
        ({"eos_token_id": 7}, ""),
        ({"eos_token_id": 7, "min_new_tokens": 1}, "e"),
        ({"forced_bos_token_id": 9}, "f"),
        ({"forced_eos_token_id": 1}, ""),
    ],
)
def test_the_generation_settings_hold(settings, text):
    change(folders.language_model("m") / "generation_config.json", **settings)
    assert answer("m", text="d", max_new_tokens=1).text == text


def test_a_folder_of_genai_goes_by_its_own_names_and_stop_token():
    model = folders.decoder()
    for node in model.graph.node:
        for ends in (node.input, node.output):
            ends[:] = [name.replace("present.0.key", "out_0") for name in ends]
    model.graph.output[1].name = "out_0"
    model.graph.input[1].type.tensor_type.shape.dim[3].dim_param = "kv_cache_dim"
    decoder = {"filename": "tiny.onnx", "head_size": 4, "outputs": {"present_key_names": "out_%d"}}
    stop = ids_of(continuation([6], 3))[2]
    genai = {"model": {"decoder": decoder, "eos_token_id": stop}}
    write("m", {"tiny.onnx": model, "genai_config.json": genai} | folders.tokenizer())
    assert answer("m/tiny.onnx", text="c").text == continuation([6], 2)


@pytest.mark.parametrize("forms", [["merged"], ["first", "later"], ["first"]], ids=str)
def test_every_file_of_an_encoder_and_a_decoder_gives_the_same_text(forms):
    root = folders.translator("m", forms)
    expected = continuation([0], 5, context=sum(ids_of("c f")))
    assert len(expected.split()) > 2
    for path in (root, *root.glob("*.onnx")):
        assert answer(path, text="c f", max_new_tokens=5).text == expected


def test_the_files_that_gave_the_answers_are_named(doctor):
    done = doctor(
        "run",
        folders.translator("m", ["first", "later"]),
        "--text",
        "c f",
        "--no-probes",
        "--output-format",
        "json",
    )
    (entry,) = [model for model in json.loads(done.stdout)["models"] if "answers" in model]
    files = ["encoder_model.onnx", "decoder_model.onnx", "decoder_with_past_model.onnx"]
    assert entry["task"] == {"name": "text generation", "files": files}


def test_speech_is_transcribed_with_the_language_that_is_detected(doctor):
    folders.whisper("m")
    record("loud.wav", np.tile([10, -10], 400), seconds=1 / 1600)
    record("silent.wav", [0] * 20)
    for name, context in (("loud.wav", 3), ("silent.wav", 0)):
        assert answer("m", name, max_new_tokens=4).text == continuation([0], 4, context)
    languages = {"<|en|>": 9, "<|fr|>": 4, "<|de|>": 11}  # 4 is the runner-up after the start
    settings = {
        "lang_to_id": languages,
        "no_timestamps_token_id": 6,
        "task_to_id": {"transcribe": 5},
    }
    change("m/generation_config.json", forced_decoder_ids=[[1, None], [2, 5]], **settings)
    assert answer("m", "loud.wav", max_new_tokens=4).text == continuation([0, 4, 5, 6], 4, 3)
    change("m/generation_config.json", language="german")
    text = continuation([0, 11, 5, 6], 4, 3)
    assert (
        f"\n    {text}"
        in doctor("run", "m", "--inputs", "loud.wav", "--max-new-tokens", 4, "--no-probes").stdout
    )


@pytest.mark.parametrize("rate", [16000, 8000, 44000])
@pytest.mark.parametrize("spread", [None, 2])
def test_ctc_keeps_a_letter_that_a_blank_repeats_at_any_rate_and_in_stereo(rate, spread):
    levels = [6, 6, 7, 4, 0, 4, 4, 5, 2, 3]
    sound = levels if spread is None else [(n - spread, n + spread) for n in levels]
    assert answer(folders.listener("m"), record("x.wav", sound, rate)).text == "HELLO A"


def test_a_picture_gets_its_labels_with_their_shares():
    found = answer(folders.classifier("m"), paint("x.png", (0, 255, 51)))
    logits = np.array([1, -0.6, -1])
    assert [label for label, _ in found.labels] == ["green", "blue", "red"]
    assert [score for _, score in found.labels] == pytest.approx(
        np.exp(logits) / np.exp(logits).sum()
    )


@pytest.mark.parametrize("length", ["seq", 6])
def test_a_text_gets_its_label_and_padding_does_not_count(length):
    best = answer(folders.sentiment("m", length), text="a b a").labels[0]
    assert best == ("good", pytest.approx(1 / (1 + np.exp(-1))))


def test_several_labels_are_scored_each_by_itself():
    change(folders.sentiment("m") / "config.json", problem_type="multi_label_classification")
    scores = [score for _, score in answer("m", text="a b a").labels]
    assert scores == pytest.approx(1 / (1 + np.exp([-2, -1])))


def test_an_embedding_goes_through_the_listed_stages():
    rows, weight = folders.table()[ids_of("c a")], np.arange(8, dtype=np.float32).reshape(2, 4) / 99
    folders.embedder("plain")
    assert answer("plain", text="c a").embedding == pytest.approx(rows.mean(0), abs=1e-6)
    folders.embedder("m", "Pooling", "Dense", "Normalize")
    write(
        "m", {"1_Pooling/config.json": {"pooling_mode_cls_token": True}, "2_Dense/config.json": {}}
    )
    lacking = onnxdoctor.run("m", text="c a", no_probes=True)
    assert (lacking.answers, "the stage Dense" in str(lacking)) == ((), True)
    save_file({"linear.weight": weight}, "m/2_Dense/model.safetensors")
    vector = np.tanh(weight @ rows[0])
    assert answer("m", text="c a").embedding == pytest.approx(vector / np.linalg.norm(vector))


def detr(logits):
    boxes = np.array([[0.5, 0.5, 0.5, 0.2], [0.1, 0.1, 0.1, 0.1]])
    head = folders.constant_head(8, logits=np.array(logits, float), pred_boxes=boxes)
    return write(folders.classifier("m"), {"model.onnx": head})


@pytest.mark.parametrize(
    ("logits", "score"),
    [([[0, 3, 0, 0], [1, 0, 0, 5]], 0.87), ([[-9, 1, -9], [-1, -9, -9]], 0.731)],
    ids=["with a class for no object", "each class by itself"],
)
def test_detr_gives_boxes_in_the_pixels_of_the_picture(logits, score):
    found = answer(detr(logits), paint("x.png", "red", (200, 100)))
    assert found.boxes == (("green", pytest.approx(score, abs=1e-3), (50, 40, 150, 60)),)


def test_the_page_shows_the_picture_with_its_box():
    detr([[0, 3, 0, 0], [1, 0, 0, 5]])
    change("m/config.json", id2label={"0": "a", "1": "<script>x", "2": "c"})
    page = onnxdoctor.run("m", paint("x.png", "red", (200, 100)), no_probes=True).report("html")
    assert re.search(r'<img src="data:image/jpeg;base64,/9j/[\w+/=]+"', page)
    assert 'left:25.0%;top:40.0%;width:50.0%;height:20.0%"><i>&lt;script&gt;x 87.0%' in page


@pytest.mark.parametrize("version", [5, 8, 10])
def test_yolo_drops_overlaps_and_undoes_the_padding(version):
    # In a 32 by 32 input: a dog, nearly the same dog, a cat in the same place, and a weak cat.
    rows = np.zeros((21, 6))
    rows[:4] = [
        [16, 16, 16, 8, 0, 0.9],
        [16.2, 16, 16, 8, 0, 0.8],
        [16, 16, 16, 8, 0.5, 0],
        [5, 5, 4, 4, 0.1, 0],
    ]
    output = {
        5: np.vstack([np.insert(rows * [1, 1, 1, 1, 1.1, 1.1], 4, 1 / 1.1, 1), np.zeros((42, 7))]),
        8: rows.T,
        10: np.array([[8, 12, 24, 20, 0.9, 1], [8, 12, 24, 20, 0.5, 0], [0, 0, 0, 0, 0, 0]]),
    }[version]
    model = folders.constant_head(32, output0=output)
    for key, value in {"author": "Ultralytics", "names": "{0: 'cat', 1: 'dog'}"}.items():
        model.metadata_props.add(key=key, value=value)
    found = answer(model, paint("x.png", "red", (64, 32)))
    place = (16, 8, 48, 24)
    assert found.boxes == (("dog", pytest.approx(0.9), place), ("cat", pytest.approx(0.5), place))


def test_an_unknown_task_shows_the_tensors_and_says_so(doctor):
    text = "g (float[n,3,8,8] pixel_values) => (float[n,3,8,8] mask) { mask = Relu (pixel_values) }"
    write(
        folders.classifier("m"),
        {"model.onnx": folders.graph(text), "model_q8.onnx": folders.graph(text)},
    )
    done = doctor("run", "m", "--inputs", paint("x.png", "red"))
    assert done.exit_code == 0
    assert "mask    float32[1, 3, 8, 8]  0 to 1" in done.stdout
    assert "Not checked: the answers." in done.stdout


def test_nan_is_no_answer():
    write(folders.classifier("m"), {"model.onnx": folders.colour_graph(gain=np.nan)})
    result = onnxdoctor.run("m", paint("x.png", "red"), no_probes=True)
    assert (result.answers, "no-answer" in [found.rule for found in result.errors]) == ((), True)


def test_float16_changes_the_answers_too():
    write(folders.classifier("m"), {"model.onnx": folders.colour_graph(gain=1 + 2**-12)})
    score = answer("m", paint("x.png", "red"), precision="float16").labels[0].score
    assert score == pytest.approx(1 / (1 + 2 * np.exp(-2)), abs=1e-6)
    assert answer("m", "x.png").labels[0].score > score + 1e-5


@pytest.mark.parametrize("form", ["rich", "concise", "markdown", "html"])
def test_every_report_for_people_has_the_answers(doctor, form):
    Path("lines.txt").write_text("a a a b\n")
    done = doctor(
        "run",
        folders.sentiment("m"),
        "--samples",
        "lines.txt",
        "--no-probes",
        "--output-format",
        form,
    )
    assert re.search(r"good 88\\?\.1%", done.stdout)
