import os
import sys
from pathlib import Path

import pytest

from tests.batch.zoo import BAD, GOOD, models
from tests.support import parse, spawn

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


@pytest.fixture
def taken(save, doctor):
    for name in ("zoo/b.onnxtxt", "zoo/a.ONNXTXT", "zoo/old/c.onnxtxt", "zoo/.git/d.onnxtxt"):
        save(GOOD, name)
    save(b"not a model", "zoo/notes.txt")

    def paths(*args, **options):
        outcome = doctor("check", *args, "--output-format", "json", **options)
        assert outcome.exit_code == 0, outcome.output
        return [Path(model["path"]).stem for model in models(outcome)]

    return paths


def test_a_folder_is_searched_in_order_of_name(taken):
    assert taken("zoo") == ["a", "b", "c"]


def test_a_file_is_examined_once_however_it_is_named(taken):
    assert taken("zoo/b.onnxtxt", "zoo", "./zoo/old/../b.onnxtxt", ".") == ["b", "a", "c"]


@posix
def test_links_that_loop_end_and_pipes_are_passed_over(taken):
    Path("zoo/old/up").symlink_to("..")
    Path("zoo/self").symlink_to("self")
    Path("zoo/twin.onnxtxt").symlink_to("b.onnxtxt")
    os.mkfifo("zoo/pipe.onnx")
    assert taken("zoo") == ["a", "b", "c"]


@posix
def test_a_link_that_leads_nowhere_is_a_finding(folder, doctor):
    Path("lost.onnx").symlink_to("nowhere")
    outcome = doctor("check", ".", "--output-format", "json")
    assert (outcome.exit_code, models(outcome)[0]["status"]) == (1, "unreadable")


@pytest.mark.parametrize(
    "content",
    [
        b"zoo/b.onnxtxt\r\n\r\nzoo/old\r\n",
        b"zoo/b.onnxtxt\0zoo/old\0",
        "zoo/b.onnxtxt\r\nzoo/old\r\n".encode("utf-16"),
    ],
    ids=["lines", "nul", "powershell"],
)
def test_paths_come_from_a_list(taken, content):
    Path("list").write_bytes(content)
    assert taken("--files-from", "list") == taken("--files-from", "-", input=content) == ["b", "c"]


def test_excludes_hold_for_a_named_file_only_when_forced(taken):
    assert taken("zoo", "--exclude", "old", "--exclude", "a.*") == ["b"]
    assert taken("zoo/old/c.onnxtxt", "--exclude", "old") == ["c"]
    assert taken("zoo/old/c.onnxtxt", "--exclude", "old", "--force-exclude") == []


def test_forcing_applies_the_configured_excludes_too(taken):
    Path("onnxdoctor.toml").write_text('exclude = ["zoo/old"]')
    assert taken("zoo/old/c.onnxtxt", "zoo/b.onnxtxt", "--force-exclude") == ["b"]


def test_a_pattern_applies_within_a_folder_elsewhere(taken, folder, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert taken(folder / "zoo", "--exclude", "old/*") == ["a", "b"]


def test_shards_part_the_zoo_whatever_the_order_of_the_paths(taken):
    assert [taken("zoo", "--shard", f"{i}/2") for i in (1, 2)] == [["a", "c"], ["b"]]
    assert taken("zoo/old", "zoo", "--shard", "2/2") == ["b"]
    assert taken("zoo", "--shard", "4/4") == []


def test_a_pin_need_not_fit_every_shard(taken):
    assert taken("zoo", "--shard", "1/3", "--dim", "batch=2") == ["a"]


def test_each_file_keeps_its_own_ignores(save, doctor):
    save(BAD, "a.onnxtxt"), save(BAD, "b.onnxtxt")
    Path("onnxdoctor.toml").write_text('per-file-ignores = {"a.*" = ["transpose-perm"]}')
    found = models(doctor("check", ".", "--output-format", "json"))
    assert [model["status"] for model in found] == ["ok", "failed"]


@posix
def test_a_pipe_is_read_for_the_worker(folder):
    outcome = spawn("check", "/dev/stdin", "--timeout", 60, input=parse(BAD).SerializeToString())
    assert b"transpose-perm" in outcome.stdout
    assert b"/dev/stdin" in outcome.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("", "Missing argument"),
        ("zoo --shard 0/2", "I from 1 to N"),
        ("zoo --shard 3/2", "I from 1 to N"),
        ("zoo -j 0", "x>=1"),
        ("zoo --timeout nan", "above 0"),
        ("zoo --memory-limit 12", "such as 500M"),
        ("--files-from absent", "cannot read `absent`"),
        ("--files-from zoo/notes.txt", "`not a model` does not exist"),
        ("- --files-from -", "cannot be both"),
        ("zoo --exclude *", "no model found"),
        ("zoo --output-file zoo/b.onnxtxt", "which is read as the model"),
        ("zoo --output-format jsonl --output-file absent/r", "cannot write `absent"),
    ],
)
def test_wrong_usage_names_its_cause(taken, doctor, args, cause):
    outcome = doctor("check", *args.split())
    assert outcome.exit_code == 2
    assert cause in outcome.stderr


def test_a_list_may_start_with_a_name_of_one_letter(save, doctor):
    save(GOOD, "a"), save(GOOD, "b.onnxtxt")
    done = doctor("check", "--files-from", save(b"a\0b.onnxtxt\0", "list"))
    assert done.stdout.startswith("No faults in 2 models.")
