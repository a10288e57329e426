"""Every command takes a folder as one model."""

import json
import time
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest

import onnxdoctor
from tests.pipeline import folders
from tests.pipeline.folders import change, paint, write
from tests.support import ROOT, spawn


def report(doctor, *args):
    content = json.loads(doctor(*args, "--output-format", "json").stdout)
    jsonschema.validate(content, json.loads((ROOT / "docs/report.schema.json").read_text("utf-8")))
    return content


@pytest.fixture
def two_variants(folder):
    """The variant `q8` names the opposite colour."""
    paint("photos/red.png", (255, 100, 0))
    return write(folders.classifier("m"), {"onnx/model_q8.onnx": folders.colour_graph(gain=-1.0)})


def test_a_zoo_is_a_batch_of_folders_and_of_unrelated_models(doctor):
    folders.translator("zoo/t5")
    loose = {
        "a.onnx": folders.decoder(),
        "b.onnx": folders.decoder(),
        "config.json": {"n_layer": 9},
    }
    write("zoo/loose", loose)
    write("zoo/t5/old", {"model.onnx": folders.colour_graph()})
    models = report(doctor, "check", "zoo")["models"]
    assert [model.get("folder") for model in models] == [None, None, *["zoo/t5"] * 4, None]
    assert "in 4 models of 7 files" in doctor("check", "zoo").stdout


@pytest.mark.parametrize("command", ["check", "infer", "run"])
def test_a_variant_picks_the_files(doctor, two_variants, command):
    def paths(*options):
        return [model["path"] for model in report(doctor, command, "m", *options)["models"]]

    assert paths() == ["m/model.onnx", "m/onnx/model_q8.onnx"]
    assert paths("--variant", "plain") == ["m/model.onnx"]
    assert paths("--variant", "q8") == ["m/onnx/model_q8.onnx"]
    done = doctor(command, "m", "--variant", "int4")
    assert (done.exit_code, "it has `plain` and `q8`" in done.stderr) == (2, True)
    assert len(getattr(onnxdoctor, command)("m").files) == 2
    assert len(getattr(onnxdoctor, command)("m", variant="q8").files) == 1


@pytest.mark.parametrize(
    ("named", "label"),
    [
        ("m", "red"),
        ("m -j 2", "red"),
        ("m --variant q8", "blue"),
        ("m/onnx/model_q8.onnx", "blue"),
        ("m/onnx", "blue"),
    ],
)
def test_one_entry_has_the_answers(doctor, two_variants, named, label):
    models = report(doctor, "run", *named.split(), "--samples", "photos", "--no-probes")["models"]
    ((answer,),) = [model["answers"] for model in models if "answers" in model]
    assert (answer["sample"], answer["labels"][0]["label"]) == ("red.png", label)
    assert [model["generated"] for model in models] == [{}] * len(models)


def test_a_folder_is_found_from_inside(doctor, two_variants, monkeypatch):
    change("m/config.json", id2label={"0": "a"})
    for inside in ("m", "onnx"):
        monkeypatch.chdir(inside)
        assert "warning[label-count]" in doctor("check", ".").stdout


def test_the_cache_notices_every_file_of_a_folder(doctor):
    def rules():
        time.sleep(0.05)  # what was written within a tick of the clock is not cached
        models = report(doctor, "check", "m", "--select", "folder")["models"]
        return [found["rule"] for model in models for found in model["diagnostics"]]

    folders.translator("m")
    assert rules() == rules() == []
    write("m", {"decoder_model.onnx": folders.second_half("first", seed=1)})
    assert set(rules()) == {"stale-graph"}
    write("m", {"decoder_model.onnx": folders.second_half("first")})
    change("m/config.json", num_decoder_layers=3)
    assert rules() == ["cache-settings"]
    write("m", {"processor_config.json": "{"})
    assert rules() == ["cache-settings", "unreadable-settings"]


def test_checking_a_folder_imports_no_heavy_library(folder):
    done = spawn(
        "check",
        folders.whisper("m"),
        "--select",
        "folder",
        env={"PYTHONPROFILEIMPORTTIME": "1"},
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxdoctor.pipeline.member" in imported
    assert not imported & {"transformers", "tokenizers", "numpy", "onnxruntime"}


def test_diff_compares_two_variants_on_real_samples(doctor, two_variants):
    content = report(
        doctor, "diff", "m", "--variant", "plain", "--variant", "q8", "--samples", "photos"
    )
    assert content["outputs"]["logits"]["top1_agreement"] == 0
    assert not onnxdoctor.diff("m", variant=["plain", "q8"], samples="photos").ok
    write(".", {"copy.onnx": folders.colour_graph()})
    assert onnxdoctor.diff("copy.onnx", "m/model.onnx", run=True, samples="photos").ok


def test_diff_compares_every_graph_of_two_folders(doctor):
    folders.translator("a")
    folders.translator("b")
    write(".", {"lines.txt": "c f\nb"})
    assert doctor("diff", "a", "b", "--samples", "lines.txt").exit_code == 0
    write("b", {"decoder_with_past_model.onnx": folders.second_half("later", seed=1)})
    outputs = report(doctor, "diff", "a", "b", "--samples", "lines.txt")["outputs"]
    differing = [name for name, found in outputs.items() if found["match"] is False]
    assert differing == ["decoder_with_past_model/present.0.decoder.key"]
    Path("b/decoder_with_past_model.onnx").unlink()
    for form in ("rich", "markdown", "html", "junit", "concise"):
        done = doctor("diff", "a", "b", "--output-format", form)
        assert (done.exit_code, "decoder_with_past_model.onnx" in done.stdout) == (1, True), (
            done.stdout
        )


def test_repair_and_reduce_take_a_folder_of_one_graph(doctor, two_variants):
    done = doctor(
        "repair", "m", "--precision", "float16", "--samples", "photos", "-o", "m/half.onnx"
    )
    assert done.exit_code == 0, done.output
    assert onnx.TensorProto.FLOAT16 in {
        t.data_type for t in onnx.load("m/half.onnx").graph.initializer
    }
    assert onnxdoctor.run("m/half.onnx", "photos/red.png").answers[0].labels[0].label == "red"
    write("m", {"onnx/model_q8.onnx": folders.colour_graph(gain=np.nan)})
    assert onnxdoctor.reduce("m", "small.onnx", variant="q8", inputs="photos/red.png").ok
    done = doctor("reduce", folders.translator("t5"), "-o", "x.onnx")
    assert (done.exit_code, "name `t5/decoder_model.onnx`" in done.stderr) == (2, True)


def test_no_report_overwrites_the_samples(doctor):
    write(folders.sentiment("m"), {"../lines.txt": "a"})
    done = doctor("run", "m", "--samples", "lines.txt", "--output-file", "lines.txt")
    assert (done.exit_code, Path("lines.txt").read_text()) == (2, "a")
