"""Configuration files."""

import json

import pytest

MODEL = """g (float[N,3] x, float[2] spare) => (float[?,?] y) {
    [enc_swap] y = Transpose <perm = [1, 1]> (x)
}"""
BOTH = {"transpose-perm": "error", "unused-input": "warning"}


@pytest.fixture
def found(doctor, save):
    def run(config, *options, name="onnxdoctor.toml", model="zoo/old/m.onnxtxt"):
        save(config if isinstance(config, bytes) else config.encode(), name)
        save(MODEL, model)
        done = doctor("check", model, *options, "--output-format", "json")
        if done.exit_code == 2:
            return done.stderr
        return {
            d["rule"]: d["severity"] for d in json.loads(done.stdout)["models"][0]["diagnostics"]
        }

    return run


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ("", BOTH),
        ('select = ["hygiene"]', {"unused-input"}),
        ('ignore = ["ALL"]\nextend-select = ["transpose-perm"]', {"transpose-perm"}),
        ('[per-file-ignores]\n"zoo/old" = ["shapes"]', {"unused-input"}),
        ('[per-file-ignores]\n"**/m.onnx*" = ["shapes"]', {"unused-input"}),
        ('[per-file-ignores]\n"zoo/new/*" = ["shapes"]', BOTH),
        ('[per-node-ignores]\n"enc_*" = ["ALL"]', {"unused-input"}),
        ('[per-node-ignores]\nspare = ["unused-input"]', {"transpose-perm"}),
        ('target = "onnxruntime==1.16"', {*BOTH, "target-version", "target-summary"}),
        ("input-shapes = { x = [2, 4], elsewhere = [1] }", {*BOTH, "pinned-shape"}),
    ],
)
def test_a_setting_takes_effect(found, config, rules):
    assert set(found(config)) == set(rules)


def test_severity_by_rule_beats_severity_by_family(found):
    config = '[severity]\nshapes = "info"\ntranspose-perm = "warning"\nhygiene = "error"'
    assert found(config) == {"transpose-perm": "warning", "unused-input": "error"}


def test_the_command_line_wins(found):
    assert set(found('ignore = ["shapes"]', "--extend-select", "shapes")) == set(BOTH)
    assert found('ignore = ["ALL"]', "--isolated") == BOTH


def test_the_nearest_file_wins_and_a_foreign_pyproject_is_passed_over(found, save):
    save(b'ignore = ["ALL"]', "onnxdoctor.toml")
    save(b'[project]\nname = "other"', "zoo/old/pyproject.toml")
    assert set(found('[tool.onnxdoctor]\nignore = ["shapes"]', name="zoo/pyproject.toml")) == {
        "unused-input"
    }


def test_a_file_saved_on_windows_is_read(found):
    assert set(found('# é\r\nignore = ["shapes"]\r\n'.encode("utf-8-sig"))) == {"unused-input"}


def test_an_exclude_applies_to_a_search_but_not_to_a_named_file(found, doctor):
    assert found('exclude = ["old"]') == BOTH
    assert "no model found" in doctor("check", "zoo").stderr


def test_a_node_can_be_ignored_in_a_run_too(doctor, save):
    model = save(
        "g (float[3] x) => (float[3] y) { zero = Sub (x, x) [guarded] y = Div (zero, zero) }"
    )
    assert doctor("run", model).exit_code == 1
    save(b'per-node-ignores = { guarded = ["non-finite-output"] }', "onnxdoctor.toml")
    assert doctor("run", model).exit_code == 0


def test_pinned_dimensions_reach_infer(doctor, save):
    save(b"[dims]\nN = 7", "onnxdoctor.toml")
    assert "float32[7, 3]" in doctor("infer", save(MODEL)).stdout


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('ignores = ["cycle"]', "did you mean `ignore`?"),
        ('ignore = ["dead-nodes"]', "did you mean `dead-node`?"),
        ('ignore = "cycle"', "must be a list of strings"),
        ('severity = { cycle = "fatal" }', "`error`, `warning` or `info`"),
        ("dims = { N = -1 }", "0 or more"),
        ("dims = { N = true }", "a whole number"),
        ('custom-ops = ["evil.py"]', "not a setting"),
        ("select = [", "onnxdoctor.toml: "),
    ],
)
def test_a_mistake_is_named(found, config, words):
    assert words in found(config)
