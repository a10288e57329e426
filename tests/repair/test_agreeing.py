"""A cured model against the one before it."""

from math import inf

import pytest

from onnxdoctor.core.settings import Settings
from onnxdoctor.lint.cures import Cure
from onnxdoctor.model.reader import read
from onnxdoctor.repair.agreeing import agreement
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.runtime.backend import backend_named
from onnxdoctor.runtime.options import InputSource
from tests.support import parse

# 27648 is the bits of 4096. The CPU keeps `high` in float32 unless nodes move it.
THERE_AND_BACK = """g (float16[8] x) => (float16[8] y) <float16 far = {27648}> {
    high = Add (x, far)  %s }"""


@pytest.mark.parametrize(("last", "holds"), [("Sub", True), ("Div", False)])
def test_where_a_cpu_rounds_float16_is_no_change(tmp_path, last, holds):
    workspace = Workspace(Settings(), backend_named(), tmp_path, inf, lambda _: None)
    before = workspace.subject(read(parse(THERE_AND_BACK % "y = Sub (high, far)")))
    moved = f"once = Transpose (high)  twice = Transpose (once)  y = {last} (twice, far)"
    after = read(parse(THERE_AND_BACK % moved))
    found = agreement(workspace, before, Cure(after, "moved", ()), Samples(before, InputSource()))
    assert (found.holds, found.text.endswith("computed in float32")) == (holds, holds)
