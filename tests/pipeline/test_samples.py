"""Texts, pictures and recordings as users really have them."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import onnxdoctor
from onnxdoctor import DoctorError
from onnxdoctor.runtime.execution.runner import Runner
from tests.pipeline import folders
from tests.pipeline.folders import change, paint, record, write

pytestmark = pytest.mark.usefixtures("folder")


def run(model, inputs=None, **options):
    return onnxdoctor.run(model, inputs, no_probes=True, **options)


def best(result):
    return [(answer.sample, answer.labels[0].label) for answer in result.answers]


def test_a_folder_of_pictures_is_taken_by_name_and_the_rest_is_named():
    for name, colour in (("b.PNG", "blue"), ("a.jpg", "red"), (".hidden.png", "red")):
        paint(f"photos/{name}", colour)
    write("photos", {"labels.json": {"a": 1}})
    result = run(folders.classifier("m"), samples="photos")
    assert best(result) == [("a.jpg", "red"), ("b.PNG", "blue")]
    assert "`labels.json`" in str(result)
    write(".", {"list.txt": "photos/b.PNG\n"})
    assert best(run("m/model.onnx", samples="list.txt")) == [("photos/b.PNG", "blue")]


def test_a_folder_of_tensors_stays_one_beside_a_picture():
    paint("set/preview.png", "red")
    np.savez("set/one.npz", pixel_values=np.ones((2, 3, 8, 8), np.float32))
    result = run(folders.classifier("m"), samples="set")
    assert (result.answers, result.outputs["logits"].shape) == ((), (2, 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_file_has_one_sample_on_a_line(encoding, end):
    Path("x.txt").write_bytes(f"a a b {end}{end} b{end}b".encode(encoding))
    expected = [("x.txt:1", "good"), ("x.txt:3", "bad"), ("x.txt:4", "bad")]
    assert best(run(folders.sentiment("m"), samples="x.txt")) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_are_read_as_an_editor_saves_them(encoding):
    for path in [*folders.sentiment("m").glob("*.json")]:
        path.write_bytes(f"{path.read_text()}\r\n".encode(encoding))
    assert best(run("m", text="a")) == [("text", "good")]


def test_a_photo_is_turned_upright():
    picture, exif = Image.new("RGB", (16, 8)), Image.Exif()
    picture.paste("white", (0, 0, 8, 8))
    exif[0x0112] = 6  # what is stored on the left is the top
    picture.save("x.png", exif=exif)
    pixels = run(folders.classifier("m"), "x.png").inputs["pixel_values"][0, 0]
    assert (pixels[0].tolist(), pixels[-1].tolist()) == ([1] * 8, [-1] * 8)


@pytest.mark.parametrize(
    ("mode", "colour", "name"),
    [
        ("RGBA", (51, 51, 51, 255), "x.png"),
        ("RGBA", (51, 51, 51, 100), "x.png"),
        ("L", 51, "x.png"),
        ("LA", (51, 255), "x.png"),
        ("P", (51, 51, 51), "x.gif"),
        ("I;16", 51 * 257, "x.png"),
        ("CMYK", (0, 0, 0, 204), "x.tiff"),
    ],
)
def test_every_mode_of_a_picture_gives_the_same_pixels(mode, colour, name):
    result = run(folders.classifier("m"), paint(name, colour, mode=mode))
    np.testing.assert_allclose(
        result.inputs["pixel_values"], np.full((1, 3, 8, 8), -0.6), atol=1e-6
    )
    assert ("transparency is dropped" in str(result)) == (colour == (51, 51, 51, 100))


def test_a_bare_model_takes_a_picture_as_it_is_told(doctor):
    write(".", {"bare.onnx": folders.colour_graph("batch,h,w,3", axes=(1, 2))})
    paint("x.png", (255, 102, 0))
    with pytest.raises(DoctorError, match="says how this model's pictures are prepared"):
        run("bare.onnx", "x.png")
    options = (
        "--image-size 4x6 --channel-order BGR --image-scale 1/51 --image-mean 1,0,1 --image-std 2"
    )
    doctor("run", "bare.onnx", "--inputs", "x.png", *options.split(), "--save-inputs", "in.npz")
    expected = np.tile([-0.5, 1, 2], (1, 4, 6, 1))
    np.testing.assert_allclose(np.load("in.npz")["pixel_values"], expected, atol=1e-6)
    stated = (
        '[image]\nsize = [4, 6]\nchannel-order = "bgr"\nscale = "1/51"\nmean = [1, 0, 1]\nstd = 9\n'
    )
    write(".", {"onnxdoctor.toml": stated})
    result = run("bare.onnx", "x.png", config="onnxdoctor.toml", image={"std": 2})
    np.testing.assert_allclose(result.inputs["pixel_values"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--image-std 0", "--image-std must be above 0"),
        ("--image-mean 0,5", "--image-mean must be one number, or three"),
        ("--image-size 3x224x224", "--image-size must be one side"),
        ("--image-scale nan", "--image-scale must be a number"),
        ("--image-fit cover", "--image-fit must be `stretch`, `crop` or `pad`"),
    ],
)
def test_wrong_image_options(doctor, options, cause):
    done = doctor("run", folders.classifier("m"), *options.split())
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_a_text_that_is_too_long_is_cut_for_an_encoder_and_refused_by_a_decoder():
    result = run(folders.sentiment("m"), text="a " * 6 + "b " * 9)
    assert best(result) == [("text", "good")]
    (warning,) = result.diagnostics
    assert warning.message == "`text` has 15 tokens, and the model takes 6, so its end was left out"
    with pytest.raises(DoctorError, match="has 40 tokens, and the model takes 32"):
        run(folders.language_model("lm"), text="a " * 40)


def test_a_recording_that_is_too_long_is_said_to_be_cut():
    result = run(folders.whisper("m"), record("x.wav", [1] * 100), max_new_tokens=2)
    assert ["lasts 2.5 s, and the model takes 1 s" in d.message for d in result.diagnostics] == [
        True
    ]


@pytest.mark.parametrize(
    ("build", "name", "content", "cause"),
    [
        (folders.classifier, "x.jpg", b"<html>", "cannot read the picture `x.jpg`: it is damaged"),
        (folders.listener, "x.wav", b"RIFF", "cannot read the recording `x.wav`: it is damaged"),
        (folders.classifier, "x.wav", b"", "has no input for a recording"),
        (folders.sentiment, "x.png", b"", "has no input for a picture"),
        (folders.sentiment, "x.txt", b"caf\xe9 au lait", "is not text in UTF-8"),
        (folders.sentiment, "x.txt", b" \n", "`x.txt` has no text"),
        (folders.sentiment, "x.txt", b"a long\0 text", "`x.txt` has a NUL byte"),
        (folders.sentiment, "x.npz", b"", "give `x.npz` to --inputs"),
    ],
)
def test_a_sample_that_cannot_be_used_names_the_cause(doctor, build, name, content, cause):
    Path(name).write_bytes(content)
    done = doctor("run", build("m"), "--samples", name)
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr


def test_a_missing_extra_and_a_missing_tokenizer_are_named(monkeypatch):
    folders.sentiment("m")
    with monkeypatch.context() as without, pytest.raises(DoctorError, match=r"onnxdoctor\[tasks\]"):
        without.setitem(sys.modules, "transformers", None)
        run("m", text="a")
    for path in Path("m").glob("tokenizer*"):
        path.unlink()
    with pytest.raises(DoctorError, match=r"`m` has no `tokenizer\.json`"):
        run("m", text="a")


def test_the_code_of_a_folder_is_never_run():
    write(folders.classifier("m"), {"own.py": f"open({str(Path('ran').absolute())!r}, 'w')"})
    own = {"image_processor_type": "Own", "auto_map": {"AutoImageProcessor": "own.Own"}}
    change("m/preprocessor_config.json", **own)
    with pytest.raises(DoctorError, match="never runs that"):
        run("m", paint("x.png", "red"))
    assert not Path("ran").exists()


def test_the_probes_are_fed_the_sample(monkeypatch):
    fed, run_graph = [], Runner.run
    monkeypatch.setattr(
        Runner, "run", lambda self, feeds, *rest: fed.append(feeds) or run_graph(self, feeds, *rest)
    )
    result = onnxdoctor.run(folders.classifier("m"), paint("x.png", "red"))
    batches = [feeds["pixel_values"] for feeds in fed if len(feeds["pixel_values"]) > 1]
    assert result.ok
    assert any(np.array_equal(batch[0], result.inputs["pixel_values"][0]) for batch in batches)
