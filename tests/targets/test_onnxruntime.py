"""onnxruntime on the CPU, with the installed build as the oracle where it can be one."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from onnxdoctor.model import schemas
from onnxdoctor.model.ort_api import installed_release, onnxruntime
from onnxdoctor.model.release_table import Release, load_table
from onnxdoctor.targets.runtimes.onnxruntime import releases
from tests.support import check, errors, parse, session, single, text

LSTM = ("float[1,2,3]", "float[1,4,3]", "float[1,4,1]")
BRANCHES = """g (double[3] x, bool given) => (double[3] y) <bool yes = {1}> {
    y = If (%s) <then_branch = t () => (a) { a = Neg (x) },
                 else_branch = e () => (b) { [bad] b = Elu (x) }>
}"""
needs_table = pytest.mark.skipif(
    installed_release() not in load_table(schemas.RUNTIME_SCHEMAS).releases,
    reason="the installed onnxruntime has no table yet",
)


def runs(model):
    kinds = {value.name: value.type.tensor_type for value in model.graph.input}
    try:
        feeds = {
            name: np.ones(
                [dim.dim_value for dim in kind.shape.dim],
                onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type),
            )
            for name, kind in kinds.items()
        }
        session(model, optimise=True).run(None, feeds)
    except Exception:  # noqa: BLE001
        return False
    return True


def said(model, target, rule, opset=21):
    return check(model, opset, target=target, select=rule).diagnostics


@needs_table
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (single("Add", "bfloat16[2]", "bfloat16[2]"), "no Add kernel for bfloat16"),
        (single("Gelu", "double[2]"), "Erf kernel for float64, which Gelu expands into"),
        (single("LSTM <layout = 1, hidden_size = 1>", *LSTM), "`layout`"),
        (single("LSTM <clip = 0.0, hidden_size = 1>", *LSTM), "`clip`"),
        (single("LSTM", *LSTM), "`hidden_size`"),
        (single("MaxPool <kernel_shape = [2], pads = [2, 0]>", "float[1,1,4]"), "`pads`"),
        (single("EyeLike <dtype = 10>", "float[2,2]"), "float16"),
        (
            single(
                'Conv <auto_pad = "SAME_UPPER", dilations = [2]>', "float[1,1,8]", "float[1,1,3]"
            ),
            "fails to run Conv",
        ),
        (single("acme.Sharpen", "float[2]"), "does not know Sharpen"),
        (single("Relu", "float[2]", opset=3), "opset 7"),
        (single("Add", "float16[2]", "float16[2]"), None),
        (single("HardSwish", "float[2]"), None),
        (parse(BRANCHES % "yes"), None),
        (parse(BRANCHES % "given"), "no Elu kernel for float64"),
    ],
)
def test_it_agrees_with_a_session(model, words):
    found = check(model, target="onnxruntime").errors
    assert [(d.rule, words in d.message) for d in found] == [("target-kernel", True)] * bool(words)
    assert runs(model) == (words is None)
    assert all(d.help for d in found)


@needs_table
@pytest.mark.slow
def test_it_agrees_on_the_operator_tests(operator_cases):
    false, missed, refused = [], 0, 0
    for case in operator_cases[::3]:
        found = check(case.model, target="onnxruntime").errors
        try:
            session(case.model, optimise=True)
        except Exception:  # noqa: BLE001
            refused, missed = refused + 1, missed + (not found)
        else:
            false += [case.name for d in found if "fails to run" not in d.message]
    assert false == []
    assert missed <= 0.05 * refused


def test_a_dropout_that_is_taken_out_needs_no_kernel():
    graph = "g (bfloat16[2] x) => (y) { [drop] d = Dropout (x) y = Cast <to = 1> (%s) }"
    assert errors(graph % "d", target="onnxruntime==1.23") == []
    last = single("Dropout", "bfloat16[2]")
    assert errors(last, target="onnxruntime==1.23") == [("target-kernel", "n")]


def test_nodes_that_differ_in_a_list_are_judged_apart():
    model = """g (float[1,1,8] x) => (a, b) {
        [good] a = MaxPool <kernel_shape = [3], pads = [1, 1]> (x)
        [bad] b = MaxPool <kernel_shape = [3], pads = [3, 3]> (x)
    }"""
    assert errors(model, target="onnxruntime==1.23") == [("target-kernel", "bad")]


def test_a_function_needs_kernels_for_the_types_of_each_call():
    model = """g (float[2] x, double[2] d) => (a, b, c) {
            a = local.F (x) b = local.F (d) c = local.F (b)
        }
        <domain: "local", opset_import: ["" : 21]> F (t) => (u) { [tan] u = Tan (t) }"""
    assert errors(model, target="onnxruntime==1.23") == [("target-kernel", "tan")]


def test_a_failure_in_a_branch_that_may_not_run_is_a_doubt():
    model = """g (float[1,1,8] x, float[1,1,3] w, bool c) => (y) {
        y = If (c) <then_branch = t () => (a) {
            a = Conv <auto_pad = "SAME_UPPER", dilations = [2]> (x, w)
        }, else_branch = e () => (b) { b = Neg (x) }>
    }"""
    found = said(model, "onnxruntime==1.23", "target-kernel") + said(
        model, "onnxruntime==1.23", "target-doubt"
    )
    assert [d.rule for d in found] == ["target-doubt"]


def test_an_older_release_lacks_a_kernel_and_the_first_that_has_it_is_named():
    model = single("Equal", "string[2]", "string[2]", opset=19)
    model.ir_version = 9
    assert errors(model, target="onnxruntime==1.16") == []
    model = single("ConvInteger", "uint8[1,1,2,2]", "int8[1,1,1,1]", opset=17)
    model.ir_version = 8
    (error,) = check(model, target="onnxruntime==1.16").errors
    (summary,) = said(model, "onnxruntime==1.16", "target-summary")
    first = summary.message.split()[-1]
    assert error.help.endswith(f"or use onnxruntime {first}")
    assert errors(model, target=f"onnxruntime=={first}") == []
    assert errors(model, target=f"onnxruntime==1.{int(first[2:]) - 1}")


def test_contrib_operators_and_attributes_are_those_of_the_release():
    model = single(
        "com.microsoft.RotaryEmbedding <is_packed_batching = 0>",
        "float[1,2,8]",
        "int64[1,2]",
        "float[4,4]",
        "float[4,4]",
        opset=17,
    )
    model.ir_version = 8
    assert (
        "does not know `is_packed_batching`"
        in said(model, "onnxruntime==1.17", "target-kernel")[0].message
    )
    assert said(model, "onnxruntime==1.23", "target-kernel") == ()
    newer = single("com.microsoft.UnfoldTensor <size = 2>", "float[4]", opset=17)
    assert (
        "does not know UnfoldTensor" in said(newer, "onnxruntime==1.16", "target-kernel")[0].message
    )


def test_limits_are_known_before_kernels_are():
    found = said(single("Abs", "float[2]"), "onnxruntime==1.15.1", "target")
    assert [d.message for d in found] == [
        "onnxruntime 1.15 loads IR version 9 at most, and the model has 10",
        "onnxruntime 1.15 loads opset 19 at most, and the model has 21",
        "the oldest onnxruntime that runs the model is 1.18",
        "kernels not checked: they are known from onnxruntime 1.16 on",
    ]


def test_a_release_with_no_table_gets_no_error():
    result = check(single("Add", "bfloat16[2]", "bfloat16[2]"), target="onnxruntime==1.99")
    assert result.verdict("onnxruntime 1.99") == "doubtful"
    assert (
        check(single("Abs", "float[2]"), target="onnxruntime==1.99").verdict("onnxruntime 1.99")
        == "not fully checked"
    )


@pytest.mark.parametrize(("locale", "count"), [("", 1), (', locale = "C"', 0)])
def test_a_locale_that_a_machine_may_lack(locale, count):
    model = single(f'StringNormalizer <case_change_action = "LOWER"{locale}>', "string[2]")
    assert len(said(model, "onnxruntime==1.23", "target-doubt")) == count


@needs_table
@pytest.mark.parametrize("field", releases.Versions._fields)
def test_the_limits_match_the_installed_build(field):
    def stamped(ir, opset, ml):
        head = f'<ir_version: {ir}, opset_import: ["" : {opset}, "ai.onnx.ml" : {ml}]>'
        return parse(head + "g (bool[1] x) => (bool[1] y) { y = Not (x) }")

    most = releases.limits(installed_release())
    assert runs(stamped(*most))
    assert not runs(stamped(*most._replace(**{field: getattr(most, field) + 1})))
    assert onnxruntime().__version__.startswith(f"{installed_release()}.")


@pytest.mark.parametrize("is_installed", [True, False])
def test_checking_loads_no_runtime(is_installed):
    model = text("g (float[2] x) => (y) { y = com.microsoft.Gelu (x) }").encode()
    program = f"""
import sys
if not {is_installed}:
    sys.modules["onnxruntime"] = None
import onnxdoctor
result = onnxdoctor.check({model!r}, target=["onnxruntime", "onnxruntime:CUDA"])
assert result.ok and result.verdict(result.targets[0]) != "no", result
assert not sys.modules.get("onnxruntime")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@needs_table
def test_a_release_newer_than_the_table_gives_its_own_schemas(monkeypatch):
    key = (schemas.MICROSOFT, "GroupQueryAttention", 1)
    tabled = schemas.runtime(*key)
    monkeypatch.setattr("onnxdoctor.model.ort_api.installed_release", lambda: Release(9, 0))
    live = schemas.runtime(*key)
    assert schemas._installed_schemas()
    assert (live is tabled, vars(live)) == (False, vars(tabled))
