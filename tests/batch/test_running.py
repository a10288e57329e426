import json
import platform
from xml.etree import ElementTree

import pytest

from tests.batch.zoo import ENDLESS, GOOD, LFS, OVERFLOW, statuses
from tests.report.test_schema import VALIDATOR
from tests.support import parse, spawn


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps the division")
def test_a_zoo_with_every_kind_of_trouble_gives_one_whole_report(save):
    good = parse(GOOD).SerializeToString()
    troubles = {"05": parse(ENDLESS), "10": parse(OVERFLOW), "15": LFS, "20": good[:-20]}
    for name in (f"{number:02}" for number in range(40)):
        save(troubles.get(name, good), f"zoo/{name}.onnx")
    outcome = spawn("run", "zoo", "-j", 2, "--timeout", 4, "--output-format", "json")
    assert (outcome.returncode, outcome.stderr) == (1, b"")
    VALIDATOR.validate(json.loads(outcome.stdout))
    found = statuses(outcome)
    assert list(found) == [f"{number:02}" for number in range(40)]
    troubled = {name: status for name, status in found.items() if status != "ok"}
    assert troubled == {"05": "timeout", "10": "crashed", "15": "unreadable", "20": "unreadable"}


def test_the_other_formats_show_a_run(save, doctor):
    def report(form):
        return doctor("run", save(GOOD), "--output-format", form).stdout

    assert "model.onnxtxt: output y: float32[2]\n" in report("concise")
    assert "| `y` | `float32[2]` |" in report("markdown")
    assert ElementTree.fromstring(report("junit")).find("*/testcase").get("name") == "run"
