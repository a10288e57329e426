"""The end of a report says what was left out, and agrees with the exit status."""

import json

CUSTOM = "g (float[2] x) => (float[2] y) { y = acme.Magic (x) }"


def many_faults(count):
    nodes = " ".join(f"v{i} = Add (x, z)" for i in range(count))
    return f"g (float[2] x, float[3] z) => (float[2] y) {{ {nodes} y = Neg (x) }}"


def test_what_was_not_checked_is_said_and_can_gate(doctor, save):
    plain, gated = (doctor("check", save(CUSTOM), *more) for more in ([], ["--fail-on", "info"]))
    assert (plain.exit_code, gated.exit_code) == (0, 1)
    assert "No faults" not in plain.stdout
    assert plain.stdout.endswith("Not checked: 1 node.\n")


def test_no_model_is_called_ok_while_the_gate_fails(doctor, save):
    paths = [save(CUSTOM, f"{name}.onnxtxt") for name in "ab"]
    assert " ok" not in doctor("check", *paths, "--fail-on", "info").stdout


def test_thousands_of_faults_fit_a_terminal(doctor, save):
    path = save(many_faults(2000))
    assert len(doctor("check", path).stdout.splitlines()) <= 200
    (entry,) = json.loads(doctor("check", path, "--output-format", "json").stdout)["models"]
    assert sum(d["severity"] == "error" for d in entry["diagnostics"]) == 2000


def test_sarif_keeps_to_what_github_takes(doctor, save, monkeypatch):
    monkeypatch.setattr("onnxdoctor.report.ci.sarif.MAX_RESULTS", 2)
    path = save(many_faults(3).replace("v0 = Add (x, z)", 'v0 = Neg ("{lost}")'))
    (run,) = json.loads(doctor("check", path, "--output-format", "sarif").stdout)["runs"]
    assert len(run["results"]) == 2
    assert "{{lost}}" in run["results"][0]["message"]["text"]
    assert "primaryLocationLineHash" not in run["results"][0]["partialFingerprints"]
