"""`diff` on real samples gives the measures of the task, as they can be worked out by hand."""

import json

import numpy as np
import onnx
import pytest

import onnxdoctor
from onnxdoctor import DoctorError
from onnxdoctor.comparison.estimates import estimate
from onnxdoctor.pipeline.measures.transcripts import edits_between
from tests.pipeline import folders
from tests.pipeline.folders import V, ids_of, paint, record, write
from tests.pipeline.test_folders import report

pytestmark = pytest.mark.usefixtures("folder")
VARIANTS = ["plain", "b"]


def with_weight(model, name, change):
    (tensor,) = [tensor for tensor in model.graph.initializer if tensor.name == name]
    array = np.frombuffer(tensor.raw_data, np.float32).reshape(tensor.dims)
    tensor.raw_data = change(array.copy()).astype(np.float32).tobytes()
    return model


@pytest.fixture
def tinted():
    """The variant adds a little to green, which changes one of four labels."""
    for name, colour in enumerate([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 250, 0)]):
        paint(f"photos/{name}.png", colour)
    return write(folders.classifier("m"), {"model_b.onnx": folders.colour_graph(gain=[1, 1.1, 1])})


def test_a_classifier_leads_with_the_labels_that_changed(doctor, tinted):
    options = ["m", "--variant", "plain", "--variant", "b", "--samples", "photos"]
    task = report(doctor, "diff", *options)["task"]
    assert (task["same_answers"], task["failures"]) == (0.75, ["1 of 4 answers changed"])
    assert task["intervals"]["same_answers"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert [(c["sample"], c["b"]["labels"][0]["label"]) for c in task["changed"]] == [
        ("3.png", "green")
    ]
    lines = doctor("diff", *options).stdout.splitlines()
    assert "1 of 4 answers changed" in lines[0]
    assert ["same", "answers", "75%", "30.1%", "to", "95.4%"] in map(str.split, lines[:14])
    for form in ("concise", "markdown", "html", "junit"):
        assert "1 of 4 answers changed" in doctor("diff", *options, "--output-format", form).stdout


@pytest.mark.parametrize(("gate", "status"), [("same_answers=75%", 0), ("same-answers=0.8", 1)])
def test_a_gate_on_the_answers_takes_the_place_of_the_tolerance(doctor, tinted, gate, status):
    done = doctor(
        "diff", "m/model.onnx", "m/model_b.onnx", "--run", "--samples", "photos", "--at-least", gate
    )
    assert done.exit_code == status
    assert ("too few samples" in " ".join(done.stdout.split())) == (status == 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at_least": {"same_answer": 1}, "samples": "photos"}, "did you mean `same_answers`"),
        ({"at_least": {"same_answers": 90}, "samples": "photos"}, "must be a share"),
        ({"at_most": {"kl_divergence": 1}, "samples": "photos"}, "is not measured here"),
        ({"at_least": {"same_answers": 1}}, "need texts, pictures or recordings"),
    ],
)
def test_a_gate_that_can_measure_nothing_is_refused(tinted, options, cause):
    with pytest.raises(DoctorError, match=cause):
        onnxdoctor.diff("m", variant=VARIANTS, **options)


def test_a_gate_on_the_answers_does_not_excuse_a_lost_output(tinted):
    write("m", {"model_b.onnx": folders.colour_graph(gain=10.0)})
    result = onnxdoctor.diff("m", variant=VARIANTS, samples="photos", at_least={"same_answers": 1})
    assert (result.task.failures, result.ok) == ([], False)


def test_language_models_are_measured_on_the_text_as_it_is_written():
    folders.language_model("m", chat_template="<user> {{ messages[0].content }}")
    scores = 4 * np.eye(V) + 3 * np.eye(V, k=1)
    other = scores.copy()
    other[6, 9] = 5
    write("m", {"model_b.onnx": with_weight(folders.decoder(), "scores", lambda _: other)})
    lines = ["c d h", "b a a e"]
    write(".", {"lines.txt": "\n".join(lines)})
    rows = [(np.cumsum(ids_of(line)) + np.arange(len(line.split()))) % V for line in lines]
    a, b = (s - np.log(np.exp(s).sum(-1, keepdims=True)) for s in (scores, other))
    every, fed = np.concatenate(rows), np.concatenate([row[:-1] for row in rows])
    following = [token for line in lines for token in ids_of(line)[1:]]
    task = json.loads(onnxdoctor.diff("m", variant=VARIANTS, samples="lines.txt").report("json"))[
        "task"
    ]
    assert task["top1_agreement"] == pytest.approx((every != 6).mean()) != 1
    assert task["kl_divergence"] == pytest.approx((np.exp(a) * (a - b))[every].sum(-1).mean(), 1e-4)
    assert task["perplexity"] == pytest.approx(
        [np.exp(-s[fed, following].mean()) for s in (a, b)], 1e-4
    )


def test_the_token_at_which_two_generations_part():
    folders.language_model("m")
    third = ids_of(folders.continuation(ids_of("c"), 3))[2]

    def elsewhere(scores):
        scores[third, third] = 0
        return scores

    write("m", {"model_b.onnx": with_weight(folders.decoder(), "scores", elsewhere)})
    (changed,) = onnxdoctor.diff("m", variant=VARIANTS, text="c").task.changed
    assert changed.parts_at == 2
    assert changed.a.text.split()[:2] == changed.b.text.split()[:2] != changed.b.text.split()


def test_transcripts_are_scored_by_their_words():
    def deaf_to_o(steps):
        steps[5] = 9
        return steps

    folders.listener("m")
    model = with_weight(onnx.load("m/model.onnx"), "steps", deaf_to_o)
    write("m", {"model_b.onnx": model})
    write("speech", {"README": ""})
    record("speech/0.wav", [6, 3, 2, 6, 5, 2, 3])  # HA HO A
    record("speech/1.wav", [6, 7])
    measures = onnxdoctor.diff("m", variant=VARIANTS, samples="speech").task.measures
    assert (measures["same_answers"].value, measures["word_error_rate"].value) == (0.5, 0.25)
    assert edits_between([*"kitten"], [*"sitting"]) == 3


def test_embeddings_are_compared_by_cosine_and_by_their_neighbours():
    write(folders.embedder("m"), {"onnx/model_b.onnx": folders.text_encoder(seed=1)})
    write(".", {"lines.txt": "a\nb\nc\nd\ne"})
    a, b = (folders.table(seed)[4:9] for seed in (0, 1))
    a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (a, b))
    nearest = [(x @ x.T - 2 * np.eye(5)).argmax(1) for x in (a, b)]
    measures = onnxdoctor.diff("m", variant=VARIANTS, samples="lines.txt").task.measures
    assert measures["cosine"].value == pytest.approx((a * b).sum(1).mean())
    assert measures["neighbours_kept"].value == np.equal(*nearest).mean() < 1


def test_boxes_are_matched_by_overlap_and_label():
    def head(*rows):
        logits = np.array([9 * np.eye(4)[label] for label, _ in rows])
        return folders.constant_head(
            8, logits=logits, pred_boxes=np.array([[x, 0.5, 0.2, 0.2] for _, x in rows])
        )

    a, b = head((0, 0.2), (1, 0.5), (2, 0.8)), head((0, 0.21), (2, 0.5), (3, 0.8))
    write(folders.classifier("m"), {"model.onnx": a, "model_b.onnx": b})
    measures = onnxdoctor.diff("m", variant=VARIANTS, inputs=paint("x.png", "red")).task.measures
    found = [measures[f"boxes_{kind}"].value for kind in ("kept", "lost", "new")]
    assert found == pytest.approx([1 / 3, 2, 1])


def test_eight_of_eight_do_not_show_99_percent():
    assert estimate([(1, 1)] * 8, is_share=True).interval == pytest.approx((0.6756, 1), abs=1e-4)


@pytest.mark.parametrize("is_share", [True, False])
def test_the_interval_holds_the_truth_though_tokens_come_in_texts(is_share):
    random, held = np.random.default_rng(0), 0
    for _ in range(400):
        parts = [(random.binomial(50, random.beta(7, 3)), 50) for _ in range(8)]
        low, high = estimate(parts, is_share=is_share).interval
        held += low <= 0.7 <= high
    assert 0.92 < held / 400 < 0.99
