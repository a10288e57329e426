"""External data: found where it lies, never outside the folder, and kept through a write."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxdoctor
from onnxdoctor import DoctorError
from onnxdoctor.support import files
from tests.support import check, infer, parse, session

DATA = np.array([3, 2], np.int64).tobytes()


def model_with(**entries):
    listed = ", ".join(
        f'"{key}" : "{value}"' for key, value in {"location": "w.bin", **entries}.items()
    )
    return parse(
        f"g (float[6] x) => (float[?,?] y) <int64[2] w = [{listed}]> {{ y = Reshape (x, w) }}"
    )


def rules(path):
    return [d.rule for d in check(path).diagnostics]


def test_a_small_external_tensor_is_read_for_its_values(save):
    save(b"\0" * 64 + DATA, "w.bin")
    assert infer(save(model_with(offset=64, length=16))).values["y"].shape == (3, 2)


def test_data_past_two_gibibytes_is_reached(save):
    with Path("w.bin").open("wb") as sparse:
        sparse.seek(2**31 + 5)
        sparse.write(DATA)
    assert infer(save(model_with(offset=2**31 + 5, length=16))).values["y"].shape == (3, 2)


@pytest.mark.parametrize(
    ("entries", "content", "words"),
    [
        ({}, None, "is missing"),
        ({}, DATA[:9], "too short"),
        ({}, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ({"location": "../w.bin"}, DATA, "outside"),
        ({"location": "/w.bin"}, DATA, "absolute"),
        ({"location": "C:/w.bin"}, DATA, "absolute"),
        ({"location": "."}, DATA, "not a file"),
        ({"location": ""}, DATA, "no location"),
        ({"offset": "-1"}, DATA, "not a count"),
        ({"length": 8}, DATA, "take 16"),
    ],
)
def test_data_that_cannot_be_read(save, entries, content, words):
    save(DATA, "w.bin")
    if content is not None:
        save(content, "inner/w.bin")
    (found,) = check(save(model_with(**entries), "inner/m.onnx")).errors
    assert (found.rule, found.location.value) == ("external-data", "w")
    assert words in found.message


def test_a_link_that_leads_out_of_the_folder_is_not_followed(save):
    path = save(model_with(), "inner/m.onnx")
    Path("inner/w.bin").symlink_to(save(DATA, "secret").resolve())
    result = infer(path)
    assert ([d.rule for d in result.errors], result.values["y"].shape) == (
        ["external-data"],
        (None, None),
    )


def test_the_hugging_face_cache_is_read_and_never_rewritten(save):
    Path("snapshots/a").mkdir(parents=True)
    for name, blob in {
        "m.onnx": save(model_with(), "blobs/1"),
        "w.bin": save(DATA, "blobs/2"),
    }.items():
        Path("snapshots/a", name).symlink_to("../.." / blob)
    path = Path("snapshots/a/m.onnx")
    assert rules(path) == []
    assert infer(path).values["y"].shape == (3, 2)
    with pytest.raises(DoctorError, match="would overwrite"):
        infer(path, output=path)


def test_a_model_without_a_folder_says_that_its_data_was_not_checked():
    assert [(d.rule, d.severity) for d in check(model_with()).diagnostics] == [
        ("not-checked", "info")
    ]


def test_bytes_that_no_tensor_uses_are_a_warning_but_padding_is_not(save):
    save(DATA * 2, "w.bin")
    assert rules(save(model_with(offset=16, length=16))) == ["unreferenced-data"]
    model = model_with(length=16)
    model.graph.initializer.append(model_with(offset=4096, length=16).graph.initializer[0])
    model.graph.initializer[1].name = "v"
    save(DATA.ljust(4096, b"\0") + DATA, "w.bin")
    assert rules(save(model)) == ["unused-initializer"]


def test_a_layout_that_only_some_readers_take_is_a_warning(save):
    os.link(save(DATA, "other.bin"), "w.bin")
    assert rules(save(model_with())) == ["external-data-layout"]


@pytest.mark.parametrize("taken", [None, DATA, b"someone else's"])
def test_a_copy_in_another_folder_takes_its_data_along_and_overwrites_none(save, taken):
    save(DATA, "w.bin")
    save(taken or b"", "out/w.bin" if taken else "out/keep")
    infer(save(model_with()), output="out/typed.onnx")
    assert Path("out/w.bin").read_bytes() == (taken or DATA)
    copy = onnx.load("out/typed.onnx")
    assert session(copy).run(None, {"x": np.ones(6, np.float32)})[0].shape == (3, 2)


def test_the_data_file_is_refused_as_the_output(save):
    save(DATA, "w.bin")
    with pytest.raises(DoctorError, match="read as the external data"):
        onnxdoctor.infer(save(model_with()), output="w.bin")
    assert Path("w.bin").read_bytes() == DATA


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_midway_leaves_the_original_and_nothing_else(save, failure):
    def chunks():
        yield b"half"
        raise failure

    path = save(b"original")
    with pytest.raises((DoctorError, KeyboardInterrupt)):
        files.write_atomically(path, chunks())
    assert {p.name: p.read_bytes() for p in Path().iterdir()} == {"model.onnx": b"original"}
