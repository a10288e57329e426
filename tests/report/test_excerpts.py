"""The graph round a finding: what is in it, and which way is marked."""

import pickle

import pytest

from onnxdoctor.commands import illustrate
from onnxdoctor.commands.check import Fixing, check
from onnxdoctor.commands.diff import diff, open_model
from onnxdoctor.commands.run import RunOptions, run
from onnxdoctor.core.diagnostics import NoteKind, Related
from onnxdoctor.core.excerpts import ArrowKind, Focus
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.foci import foci
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.neighbourhood import cut
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.model.reader import read
from onnxdoctor.model.wiring import Wiring
from tests.support import ROOT, parse

DRAWN = Settings(excerpts=True)


def excerpt_of(result, rule):
    [found] = [d for d in result.diagnostics if d.rule == rule]
    return result.portrait.excerpts[Focus.of(found)]


def drawn(source, rule):
    return excerpt_of(check(parse(source) if isinstance(source, str) else source, DRAWN), rule)


def arrows(excerpt, *, on_way=False):
    names = [box.name or box.title for box in excerpt.boxes]
    shown = (a for a in excerpt.arrows if a.is_on_way or not on_way)
    return {(names[a.source], names[a.target]): a.type for a in shown}


def roles(excerpt):
    return {box.name: box.role for box in excerpt.boxes if box.role}


def chain(count, first, last):
    """Relus from the value `first` to the value `last`."""
    names = [first, *(f"t{i}" for i in range(1, count)), last]
    return " ".join(f"[r{i}] {names[i + 1]} = Relu ({names[i]})" for i in range(count))


def with_note(source, at, note):
    """The excerpt of a finding at one node, whose note is made from all the nodes by name."""
    model = read(parse(source))
    nodes, wiring = {node.name: node for node in model.nodes}, Wiring(model)
    return cut(analyse(model), wiring, Focus((nodes[at].location(),), (note(nodes),)), wiring)


def test_the_way_leads_from_the_cause_into_the_loop_that_fails():
    excerpt = drawn(ROOT / "examples" / "collect.onnxtxt", "sequence-elem-type")
    assert roles(excerpt) == {"init": "cause", "append": "symptom"}
    assert arrows(excerpt, on_way=True).keys() == {("init", "acc"), ("acc", "append")}
    assert arrows(excerpt)["scale", "append"] == "float64[batch, 4]"
    assert {box.name: box.scope for box in excerpt.boxes if box.role} == {
        "init": "",
        "append": "Loop `scan` › body",
    }


def test_a_long_way_to_an_output_keeps_its_ends_and_counts_the_rest():
    body = f"z = Sub (x, x) [div] l = Div (z, z) [neg] n = Neg (l) {chain(50, 'n', 'y')}"
    result = run(parse(f"g (float[N, 9] x) => (float[N, 9] y) {{ {body} }}"), DRAWN, RunOptions())
    excerpt = excerpt_of(result, "non-finite-output")
    assert roles(excerpt) == {"div": "cause", "y": "symptom"}
    way = [("div", "neg"), ("neg", "49 nodes"), ("49 nodes", "r49"), ("r49", "y")]
    assert arrows(excerpt, on_way=True) == dict.fromkeys(way, "float32[N, 9]")


def test_the_way_follows_the_data_though_that_of_its_sizes_is_shorter():
    source = f"""g (float[4] x) => (float[4] y) {{
        [start] a = Abs (x) [size] s = Shape (a) {chain(3, "a", "b")} [end] y = Reshape (b, s) }}"""
    excerpt = with_note(source, "end", lambda nodes: Related("here", nodes["start"].location()))
    assert {source for source, _ in arrows(excerpt, on_way=True)} == {"start", "r0", "r1", "r2"}


def test_a_further_case_is_no_symptom_and_a_guess_is_no_cause():
    source = f"g (float[4] x) => (float[4] y) {{ {chain(3, 'x', 'y')} }}"

    def further(nodes):
        return next(as_one([Finding(None, "", at=nodes[n]) for n in ("r0", "r2")])).notes[0]

    def guess(nodes):
        return Related("it may come from this", nodes["r0"].location(), NoteKind.GUESS)

    assert roles(with_note(source, "r0", further)) == {}
    assert roles(with_note(source, "r2", guess)) == {"r0": "suspect", "r2": "symptom"}


def test_types_that_clash_are_followed_to_where_each_first_appears():
    source = """g (float[2, 3] x) => (float[2, 3] y) {
        [cast] a = Cast <to = 7> (x) [abs] b = Abs (a) [neg] c = Neg (x) [add] y = Add (c, b) }"""
    excerpt = drawn(source, "type-constraint")
    assert roles(excerpt) == {"x": "origin", "cast": "origin"}
    assert ("x", "cast") in arrows(excerpt).keys() - arrows(excerpt, on_way=True).keys()


def test_a_wrong_attribute_is_shown_and_not_laid_on_the_operand():
    source = "g (float[2, 3] x) => (float[3, 2] y) { [swap] y = Transpose <perm = [1, 1]> (x) }"
    excerpt = drawn(source, "transpose-perm")
    assert [box.attributes for box in excerpt.boxes if box.is_focus] == [("perm = [1, 1]",)]
    assert arrows(excerpt, on_way=True) == {}


def test_a_function_is_wired_to_the_call_that_fails():
    source = """g (float[3] good, float[2] bad, float[3] w) => (float[3] y, float[3] z) {
        [fine] y = local.F (good, w) [fails] z = local.F (bad, w) }
        <domain: "local", opset_import: ["" : 21]> F (a, b) => (c) { [add] c = Add (a, b) }"""
    wires = arrows(drawn(source, "broadcast"))
    assert (wires.get(("bad", "a")), wires.get(("good", "a"))) == ("float32[2]", None)


def loop(body, start="x"):
    """A Loop of `n` steps whose body takes `acc` and gives `next`."""
    ends = "(int64 i, bool go, float[?, ?] acc) => (bool more, next)"
    return f"[loop] y = Loop (n, , {start}) <body = b {ends} {{ more = Identity (go) {body} }}>"


def branches(then, otherwise):
    """Attributes of an If. Both branches call their result `r`."""
    return f"<then_branch = t () => (r) {{ {then} }}, else_branch = e () => (r) {{ {otherwise} }}>"


def origins(excerpt):
    return {box.name: box.scope for box in excerpt.boxes if box.role == "origin"}


def links(excerpt):
    boxes, found = excerpt.boxes, (a for a in excerpt.arrows if a.kind is ArrowKind.LINK)
    return {(boxes[a.source].name, boxes[a.target].name): a.type for a in found}


ENDS = "g (float[2, 3] x, int64 n, bool c) => (float[?, ?] y)"


def test_a_cause_in_one_subgraph_is_drawn_for_a_fault_in_another():
    casts = branches("[cast] r = Cast <to = 7> (x)", "r = Cast <to = 7> (x)")
    source = f"{ENDS} {{ [pick] v = If (c) {casts} {loop('[add] next = Add (acc, v)')} }}"
    excerpt = drawn(source, "type-constraint")
    assert origins(excerpt) == {"x": "", "cast": "If `pick` › then_branch"}
    assert arrows(excerpt, on_way=True).keys() >= {("cast", "r"), ("r", "pick"), ("pick", "add")}


def test_a_cause_in_the_main_graph_is_drawn_for_a_fault_two_subgraphs_down():
    pick = "[pick] next = If (c) " + branches("[add] r = Add (acc, wide)", "r = Identity (acc)")
    source = f"{ENDS} {{ [cast] wide = Cast <to = 11> (x) {loop(pick)} }}"
    assert origins(drawn(source, "type-constraint")) == {"x": "", "cast": ""}


def test_the_node_that_changes_the_type_of_a_carried_value_is_drawn():
    source = f"{ENDS} {{ {loop('[cast] wide = Cast <to = 11> (acc) next = Relu (wide)')} }}"
    assert origins(drawn(source, "loop-carried-type")) == {"x": "", "cast": "Loop `loop` › body"}


def test_branches_that_disagree_are_both_drawn():
    both = branches("[one] r = Cast <to = 11> (x)", "[other] r = Cast <to = 7> (x)")
    excerpt = drawn(f"{ENDS} {{ [pick] y = If (c) {both} }}", "branch-mismatch")
    assert origins(excerpt) == {
        "one": "If `pick` › then_branch",
        "other": "If `pick` › else_branch",
    }


def test_an_input_of_a_body_is_no_origin_though_a_scan_takes_an_axis_off():
    source = """g (float[5, 2, 3] rows, float[2, 4] start) => (float[?, ?] y) {
        [swap] t = Transpose <perm = [0, 2, 1]> (rows)
        y = Scan (start, t) <num_scan_inputs = 1, body = b (h, r) => (s) { s = Add (h, r) }> }"""
    assert origins(drawn(source, "broadcast")) == {"start": "", "swap": ""}


def test_a_cause_inside_another_function_is_drawn():
    source = """g (float[2, 3] x) => (float[?, ?] y) { t = local.Flip (x) y = local.Sum (t, x) }
        <domain: "local", opset_import: ["" : 21]> Flip (a) => (b) { [swap] b = Transpose (a) }
        <domain: "local", opset_import: ["" : 21]> Sum (p, q) => (r) { r = Add (p, q) }"""
    assert origins(drawn(source, "broadcast")) == {"swap": "function `local.Flip`", "x": ""}


def test_a_constant_from_outside_the_loop_is_drawn():
    body = "a = Identity (k) b = Identity (a) next = Reshape (x, b)"
    source = f"{ENDS} {{ [sizes] k = Constant <value = int64[2] {{4, 2}}> () {loop(body)} }}"
    assert arrows(drawn(source, "reshape"))["sizes", "#1"] == "int64[2] = [4, 2]"


def test_the_call_that_sets_a_wrong_attribute_is_drawn():
    source = """g (float[2, 3] x) => (float[2, 3] y) { [call] y = local.F <along = 5> (x) }
        <domain: "local", opset_import: ["" : 21]> F <along> (a) => (c) {
            [soft] c = Softmax <axis: int = @along> (a) }"""
    excerpt = drawn(source, "axis")
    assert links(excerpt) == {("call", "soft"): "@along"}
    assert [(b.attributes, b.notes) for b in excerpt.boxes if b.name == "call"] == [
        (("along = 5",), (1,))
    ]


def test_the_outer_value_whose_name_is_taken_again_is_drawn():
    body = "[inner] t = Abs (acc) next = Relu (t)"
    source = f"{ENDS} {{ [outer] t = Neg (x) {loop(body, start='t')} }}"
    assert links(drawn(source, "shadowed-name")) == {("outer", "inner"): "same name"}


def test_both_calls_of_a_recursion_are_drawn():
    source = """g (float[2] x) => (float[2] y) { y = local.F (x) }
        <domain: "local", opset_import: ["local" : 1]> F (a) => (b) { [there] b = local.G (a) }
        <domain: "local", opset_import: ["local" : 1]> G (a) => (b) { [back] b = local.F (a) }"""
    assert links(drawn(source, "recursive-function")).keys() == {
        ("there", "back"),
        ("back", "there"),
    }


def test_a_fault_in_a_later_iteration_shows_what_the_iteration_before_gave():
    body = loop("[mul] m = MatMul (acc, w) [act] next = Relu (m)").replace(
        " next)", " float[?, ?] next)"
    )
    source = f"g (float[2, 3] x, float[3, 4] w) => (float[?, ?] y) <int64 n = {{3}}> {{ {body} }}"
    excerpt = excerpt_of(run(parse(source), DRAWN, RunOptions()), "generated-inputs")
    assert arrows(excerpt).keys() >= {("x", "acc"), ("act", "next"), ("next", "acc")}
    assert [a.type for a in excerpt.arrows if a.kind is ArrowKind.CARRIED] == ["float32[2, 4]"]


def test_a_node_that_a_long_way_leaves_out_is_not_drawn_beside_it():
    source = f"{ENDS} {{ [cast] a = Cast <to = 7> (x) {chain(8, 'a', 'b')} y = Add (b, x) }}"
    names = {box.name for box in drawn(source, "type-constraint").boxes}
    assert "r7" in names and "r6" not in names


def test_a_cycle_is_marked_all_the_way_round():
    source = """g (float[3] x) => (float[3] y) {
        [a] p = Add (x, r) [b] q = Relu (p) [c] r = Relu (q) [d] y = Relu (r) }"""
    assert arrows(drawn(source, "cycle"), on_way=True).keys() == {
        ("a", "b"),
        ("b", "c"),
        ("c", "a"),
    }


def test_a_node_with_hundreds_of_neighbours_has_a_small_drawing():
    names = [f"i{i}" for i in range(300)]
    readers = " ".join(f"o{i} = Relu (y)" for i in range(200))
    source = f"""g ({", ".join(f"float[2] {name}" for name in names)}) => (float[?] o0) {{
        [join] y = Concat <axis = 3> ({", ".join(names)}) {readers} }}"""
    boxes = drawn(source, "axis").boxes
    assert len(boxes) == 9
    assert [box.title for box in boxes[-2:]] == ["296 more inputs", "198 more readers"]


def test_a_reader_of_several_outputs_counts_once():
    readers = " ".join(f"o{i} = Add (a, b)" for i in range(6))
    source = f"""g (float[4] x) => (float[?] o0) {{
        a, b = Split <axis = 3, num_outputs = 2> (x) {readers} }}"""
    assert drawn(source, "axis").boxes[-1].title == "4 more readers"


def test_a_rare_finding_has_an_excerpt_among_thousands_of_others():
    common = " ".join(f"s{i} = Softmax <axis = {i + 5}> (x)" for i in range(1000))
    source = f"g (float[2, 3] x) => (float[?, ?] y) {{ {common} y = MatMul (x, x) }}"
    result = check(parse(source), DRAWN)
    assert len(result.portrait.excerpts) == illustrate.MAX_EXCERPTS
    assert excerpt_of(pickle.loads(pickle.dumps(result)), "matmul").boxes[0].title == "MatMul"


def test_after_a_fix_the_excerpt_is_of_the_mended_model(save):
    path = save("g (float[2, 3] x) => (float[?, ?] y) { d = Abs (x) y = MatMul (x, x) }")
    result = check(path, DRAWN, Fixing(unsafe=True))
    assert [d.rule for d in result.fixed] == ["dead-node"]
    assert (result.portrait.nodes, excerpt_of(result, "matmul").boxes[0].name) == (1, "#0")


def test_the_side_that_lacks_a_node_shows_where_it_would_be():
    ends = "g (float[4] x) => (float[4] y)"
    a = open_model(parse(f"{ends} {{ [p] t = Abs (x) [q] y = Relu (t) }}"), DRAWN)
    b = open_model(parse(f"{ends} {{ [p] t = Abs (x) [new] u = Exp (t) [q] y = Relu (u) }}"), DRAWN)
    result = diff(a, b, DRAWN)
    [change] = result.changes
    old, new = (m.portrait.excerpts[f] for m, f in zip(result.models, foci(change), strict=True))
    assert ("p", "q") in arrows(old) and not any(box.is_focus for box in old.boxes)
    assert [box.name for box in new.boxes if box.is_focus] == ["new"]


@pytest.mark.parametrize("settings", [Settings(), DRAWN], ids=["unasked", "asked"])
def test_a_bug_in_drawing_costs_no_finding_and_is_reported(monkeypatch, settings):
    monkeypatch.setattr(illustrate, "cut", lambda *_: 1 / 0)
    result = check(ROOT / "examples" / "collect.onnxtxt", settings)
    bug = ["internal-error"] * settings.excerpts
    assert [d.rule for d in result.diagnostics] == [*bug, "sequence-elem-type"]
