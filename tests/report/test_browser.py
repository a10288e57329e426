"""The page in Chromium and in Firefox."""

import html
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from onnxdoctor.report.html import page as writing
from tests.report.browsers import Browser, webdriver
from tests.support import ROOT, SHARED, needs_shared, parse

Keys = webdriver.Keys

FAULTY = """g (float[batch, 3] x, float[4, 5] w, float[2] spare)
    => (float[?, ?] y, float[?, ?] z, s) {
    [head] y = MatMul (x, w)
    [swap] z = Transpose <perm = [1, 1]> (x)
    [init] empty = SequenceEmpty ()
    [cast] wide = Cast <to = 11> (x)
    [append] s = SequenceInsert (empty, wide)
}"""

# Text that lies outside its drawing or its box, and boxes and labels that lie on one another.
CLASHES = """all(".graph").flatMap((graph) => {
  const within = (a, b) =>
    Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) <= 2;
  const meet = (a, b) =>
    a.left < b.right - 2 && b.left < a.right - 2 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const texts = all("text", graph).filter((text) =>
    !within(area(text), area(text.closest(".box")?.querySelector(".outline") ?? graph)));
  const solid = all(".box, .arrow > g, .caption", graph);
  const covered = solid.filter((a) => solid.some((b) => a !== b && meet(area(a), area(b))));
  return [...texts, ...covered].map((element) => element.textContent);
})"""
CELLS_OUT_OF_SIGHT = """shown("td, td *, th").filter((cell) => {
  const [inner, outer] = [area(cell), area(cell.closest(".panel"))];
  return inner.left < outer.left || inner.right > outer.right;
}).map((cell) => cell.textContent)"""
COLOURS = """((selector) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const drawn = (...colours) => {
    for (paint.fillStyle of colours) paint.fillRect(0, 0, 1, 1);
    return [...paint.getImageData(0, 0, 1, 1).data].slice(0, 3);
  };
  const layers = (e) => e ? [...layers(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  return [...document.querySelectorAll(selector)].map((element) => {
    const style = getComputedStyle(element);
    return [drawn(element.ownerSVGElement ? style.fill : style.color), drawn(...layers(element))];
  });
})(args[0])"""


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    started = Browser(request.param)
    yield started
    started.close()


@pytest.fixture
def visit(browser, doctor):
    """Opens a command's report from a file. It must ask for nothing, and raise and log nothing."""

    def open_report(*args, width=1280, wrap=str):
        file = Path("report.html").resolve()
        file.write_text(wrap(doctor(*args, "--output-format", "html").stdout))
        return browser.open(file.as_uri(), width)

    browser.complaints.clear()
    yield open_report
    assert browser.complaints == []


@pytest.fixture
def zoo(save):
    """30 models. Every tenth has five faults, the last of which is that of `transpose-perm`."""
    faults = ["a = MatMul (x, x)", "b = Softmax <axis = 5> (x)", "c = Add (x, v)"]
    faults += ["d = Concat <axis = 0> (x, v)", "e = Transpose <perm = [1, 1]> (x)"]
    for number in range(30):
        nodes = faults if number % 10 == 9 else faults[: 1 + number % 2]
        outputs = ", ".join(f"float[?, ?] {node[0]}" for node in nodes)
        source = f"g (float[2, 3] x, float[4] v) => ({outputs}) {{ {' '.join(nodes)} }}"
        save(source, f"models/m{number:02}.onnxtxt")
    return "models"


@pytest.fixture
def batch(folder):
    shutil.copytree(ROOT / "examples", "zoo")
    Path("zoo/junk.onnx").write_bytes(b"no model")
    return "zoo"


@pytest.fixture
def twins(save):
    """Three layers, and the same with int8 weights. Those of the second are the coarsest."""
    random = np.random.default_rng(0)
    weights = [random.normal(size=(16, 16)).astype(np.float32) for _ in range(3)]

    def made(steps):
        layers = "".join(
            (f"w{i} = DequantizeLinear (q{i}, s{i}) " if steps else "")
            + f"[dense{i}] m{i} = MatMul (t{i}, w{i}) [act{i}] t{i + 1} = Relu (m{i}) "
            for i in range(3)
        )
        model = parse(f"g (float[N, 16] t0) => (float[N, 16] t3) {{ {layers} }}")
        stored = {f"w{i}": weight for i, weight in enumerate(weights) if not steps}
        for i, step in enumerate(steps):
            stored[f"q{i}"] = np.round(weights[i] / step).astype(np.int8)
            stored[f"s{i}"] = np.float32(step)
        model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in stored.items())
        return model

    return save(made(()), "float.onnx"), save(made((0.05, 0.9, 0.05)), "int8.onnx")


def rules_shown(page):
    return page.texts(".card .what > i")


def column(page, title, number):
    panel = page.find("h3", title).find_element("xpath", "..")
    return page.texts(f"td:nth-child({number})", panel)


def models(page):
    return [Path(name).stem for name in column(page, "Models", 1)]


def search(page, text):
    page.press("/", text)


def choose_rule(page, name):
    page.value("all('option').find((option) => option.value === args[0])", name).click()


def framed(page, sandbox="allow-scripts"):
    source = html.escape(page)
    return f'<iframe sandbox="{sandbox}" width="1000" height="700" srcdoc="{source}"></iframe>'


def contrast(first, second):
    """As WCAG defines it."""
    shares = np.array([first, second]) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    dark, light = sorted(linear @ (0.2126, 0.7152, 0.0722))
    return (light + 0.05) / (dark + 0.05)


def test_a_finding_is_drawn_with_its_types_and_the_way_from_cause_to_symptom(visit, save):
    page = visit("check", save(FAULTY))
    card = page.find(".card", "cannot insert float64")
    cause, symptom = (page.find(".box", role, card) for role in ("cause", "symptom"))
    assert "SequenceEmpty" in cause.text and "SequenceInsert" in symptom.text
    assert page.area(cause)["y"] < page.area(symptom)["y"]
    assert page.find_all(".arrow.way", "sequence<float32", card)
    assert page.texts(".arrow:not(.way) tspan", card) == ["float64"]
    assert page.value(CLASHES) == []


def test_a_fault_inside_a_subgraph_is_drawn_with_its_cause_in_another(visit, save):
    source = """g (float[2, 3] x, int64 n, bool c) => (float[?, ?] y) {
        [pick] v = If (c) <then_branch = t () => (r) { [narrow] r = Cast <to = 7> (x) },
                           else_branch = e () => (s) { s = Cast <to = 7> (x) }>
        [sum] y = Loop (n, , x) <body = b (int64 i, bool go, acc) => (more, next) {
            more = Identity (go) [add] next = Add (acc, v) }> }"""
    page = visit("check", save(source))
    cause, fault = page.find(".box", "narrow"), page.find(".focus", "add")
    assert "origin" in cause.text and page.sees(cause)
    assert sorted(page.texts(".caption")) == ["If pick › then_branch", "Loop sum › body"]
    frames = [*map(page.area, page.find_all(".frame"))]

    def frames_round(box):
        a = page.area(box)
        return [
            f for f in frames if f["left"] < a["x"] < f["right"] and f["top"] < a["y"] < f["bottom"]
        ]

    [first], [second] = frames_round(cause), frames_round(fault)
    assert first != second
    assert page.value(CLASHES) == []


@needs_shared
def test_no_text_of_a_drawing_overlaps_over_all_the_seeded_faults(visit):
    page = visit("check", SHARED / "faults")
    page.value("all('details.card, .others').forEach((card) => (card.open = true))")
    page.value("all('.chapter').forEach((part) => (part.style.contentVisibility = 'visible'))")
    assert len(page.find_all(".graph")) > 60
    assert page.value(CLASHES) == []


def test_findings_are_filtered_by_severity_by_rule_and_by_text(visit, save):
    page = visit("check", save(FAULTY))
    everything = rules_shown(page)
    assert everything[:3] == ["matmul", "transpose-perm", "sequence-elem-type"]
    page.click(".chip", "error")
    assert rules_shown(page) == everything[:3] != everything
    choose_rule(page, "matmul")
    assert rules_shown(page) == page.texts(".rules summary b") == ["matmul"]
    page.press(Keys.ESCAPE)
    assert rules_shown(page) == everything
    page.click("#search")
    page.press("SWAP twice")
    assert rules_shown(page) == ["transpose-perm"]
    assert page.texts("output") == [f"1 of {len(everything)}"]
    page.press(" no such thing")
    assert page.texts("#nothing") == ["Nothing fits the filter."]


@pytest.mark.parametrize("how", ["search", "rule"])
def test_a_filter_brings_its_matches_into_view_and_narrows_the_table(visit, zoo, how):
    page = visit("check", zoo)
    page.value("[all('.scroll')[0].scrollTo(0, 900), scrollTo(0, 9000)]")
    search(page, "axis") if how == "search" else choose_rule(page, "axis")
    assert models(page) == [f"m{number:02}" for number in range(1, 30, 2)]
    assert page.sees(page.find("td a", "m01"))
    assert page.sees(page.find(".card > summary", "axis 5"))


@pytest.mark.parametrize("room", [writing.ROOM_FOR_LINES, 1], ids=["all cards", "one card"])
def test_a_search_finds_every_model_that_breaks_a_rule(visit, zoo, monkeypatch, room):
    monkeypatch.setattr(writing, "ROOM_FOR_LINES", room)
    page = visit("check", zoo)
    assert "transpose-perm" not in page.find("tr", "m09").text
    search(page, "transpose-perm")
    assert models(page) == ["m09", "m19", "m29"]
    page.press(" m19")
    assert models(page) == ["m19"]


def test_the_search_finds_a_finding_that_is_folded_under_one_like_it(visit, save, batch):
    nodes = " ".join(f"[layer{i}] y{i} = Softmax <axis = 5> (x)" for i in range(9))
    save(f"g (float[2] x) => (float[2] y0) {{ {nodes} }}", "zoo/deep.onnxtxt")
    save("g (float[2] x) => (float[2] y) { [alone] y = Softmax <axis = 5> (x) }", "zoo/z.onnxtxt")
    page = visit("check", batch, "--select", "axis")
    assert page.find_all(".card", "layer0") and not page.find_all(".card", "layer7")
    page.press("jjjj")  # the file that is no model, layer0, the fold, and past what it holds
    assert "alone" in page.driver.switch_to.active_element.text
    search(page, "layer7")
    assert models(page) == ["deep"]
    page.click(".card > summary", "layer7")
    assert page.find_all(".focus", "layer7")


def test_back_and_forward_restore_each_view_and_how_far_it_was_scrolled(visit, zoo):
    page = visit("check", zoo)

    def view():
        """The address, the controls, the table, and how far the page and the table are scrolled."""
        controls = "location.hash, all('#search')[0].value, all('#rule')[0].value"
        scrolled = "Math.round(scrollY), Math.round(all('.scroll')[0].scrollTop)"
        return [*page.value(f"[{controls}, {scrolled}]"), models(page), rules_shown(page)]

    page.value("[all('.scroll')[0].scrollTo(0, 600), scrollTo(0, 150)]")
    page.wait_for(lambda: page.sees(page.find("td a", "m22")), True)
    views = [view()]
    steps = [
        lambda: page.click("td a", "m22"),
        lambda: search(page, "m1"),
        lambda: page.click("th button", "errors"),
        lambda: choose_rule(page, "concat"),
        lambda: page.click(".chip", "error"),
        lambda: page.click("td a", "m19"),
    ]
    for step in steps:
        step()
        views.append(view())
    assert views[1][0] == "#model-23" and views[1][3] > 1000
    assert views[-1][0] == "#model-20?q=m1&level=error&rule=concat&sort0=2-descending"
    for earlier in reversed(views[:-1]):
        page.driver.back()
        page.wait_for(view, earlier)
    for later in views[1:]:
        page.driver.forward()
        page.wait_for(view, later)


def test_the_address_of_a_view_opens_that_view(visit, zoo):
    page = visit("check", zoo)
    plain = page.driver.current_url
    page.open(f"{plain}#model-20?q=m1&level=error&rule=axis&sort0=2-descending")
    assert models(page) == ["m19", "m11", "m13", "m15", "m17"]
    assert {*rules_shown(page)} == {"axis"} and page.sees(page.find("h2 span", "m19"))
    page.open(f"{plain}#model-28")
    assert page.sees(page.find("h2 span", "m27"))
    page.wait_for(lambda: page.value("history.state !== null"), True)
    earlier, top = page.value("[history.state.top, (scrollBy(0, 300), scrollY)]")
    page.wait_for(lambda: page.value("history.state.top") != earlier, True)
    page.driver.refresh()
    page.wait_for(lambda: page.value("scrollY"), pytest.approx(top, abs=2))
    page.open(f"{plain}#%zz?rule=none&level=none&sort0=99-ascending&sort1=length&sort77=x")
    assert len(models(page)) == 30


def test_a_table_sorts_both_ways_and_goes_back_to_its_first_order(visit, batch):
    page = visit("check", batch)
    first, errors = models(page), column(page, "Models", 3)
    for order in (sorted(errors, reverse=True), sorted(errors), errors):
        page.click("th button", "errors")
        assert column(page, "Models", 3) == order
    assert (models(page), page.texts("[aria-sort]")) == (first, [])
    page.click("th button", "size")
    page.press(Keys.ENTER)
    assert page.texts("[aria-sort=ascending]") == ["file size"]
    assert models(page)[0] == "junk"
    page.press(Keys.ENTER)
    assert models(page) == first


def test_it_can_be_read_by_keyboard_alone(visit, save):
    page = visit("check", save(FAULTY))

    def focused():
        return page.driver.switch_to.active_element

    page.press("jjjk")
    assert "transpose-perm" in focused().text
    page.press(Keys.ENTER)
    assert page.find_all(".focus", "swap") == []
    page.press("/jk")
    assert focused().get_property("value") == "jk"
    page.press(Keys.ESCAPE, Keys.TAB, Keys.SPACE)
    assert focused().get_attribute("aria-pressed") == "true"
    page.press("j", Keys.TAB, Keys.ENTER)
    assert page.sees(page.find("#rule-matmul h3"))


def test_a_diff_has_its_sides_next_to_each_other_and_its_charts(visit, twins):
    page = visit("diff", *twins, "--run")
    a, b = page.find_all("figure", within=page.find(".card", "first part"))
    assert "float.onnx" in a.text and "DequantizeLinear" in b.text
    left, right = page.area(a), page.area(b)
    assert left["y"] == right["y"] and left["right"] <= right["x"] + 1

    assert len(page.find_all(".chart rect", "enters at MatMul dense1")) == 1
    whole, marked = (page.area(page.find(part)) for part in (".chart svg", ".chart .source"))
    assert marked["x"] - whole["x"] == pytest.approx(whole["width"] / 3, abs=2)  # the third of six
    assert 0.5 < marked["height"] / whole["height"] < 0.75  # about 20%, between 1% and 100%
    assert "dense1" in column(page, "Which nodes cause", 1)[0]
    bars = page.find_all(".bar i", within=page.find(".panel", "Which nodes cause"))
    assert page.area(bars[0])["width"] > 5 * page.area(bars[1])["width"] > 0
    page.click("summary", "2 more like it")
    for _ in range(2):
        page.click(".others .card:not([open]) > summary")
    assert len(page.find_all(".added .focus")) == 3
    assert page.value(CLASHES) == []


def test_text_stands_out_in_both_themes_and_the_button_swaps_them(visit, batch):
    page = visit("check", batch)
    texts = "h1, p, b, .what i, a, td, th, code, small, mark, figcaption, text:not(.tag), tspan"
    are_dark = set()
    for _ in range(2):
        are_dark.add(max(page.value(COLOURS, "body")[0][1]) < 128)
        assert min(contrast(*pair) for pair in page.value(COLOURS, texts)) >= 4.5
        page.click("#theme")
    assert are_dark == {False, True}


def test_the_theme_follows_that_of_the_system(visit, browser, save):
    if browser.name != "chromium":
        pytest.skip("only Chromium can be told to pretend a setting of the system")
    page = visit("check", save(FAULTY))
    for scheme, button in (("dark", "Light"), ("light", "Dark")):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        page.wait_for(lambda: page.texts("#theme"), [button])
        assert (max(page.value(COLOURS, "body")[0][1]) < 128) == (scheme == "dark")


@pytest.mark.parametrize("command", ["check", "infer", "run", "diff"])
def test_on_a_phone_every_column_is_in_sight(visit, batch, twins, command):
    arguments = {
        "check": [batch, "--target", "onnxruntime"],
        "infer": [batch, "--cost", "--all"],
        "run": [batch],
        "diff": [*twins, "--run"],
    }
    page = visit(command, *arguments[command], width=360)
    assert page.value("[innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [
        360,
        True,
    ]
    assert page.value(CELLS_OUT_OF_SIGHT) == []
    cell = page.find("td:nth-child(2)")
    name = page.value("args[0].closest('table').rows[0].cells[1].textContent", cell)
    assert page.value("getComputedStyle(args[0], '::before').content", cell) != "none"
    assert cell.get_attribute("data-label") == name
    focus = page.area(page.find(".focus"))
    assert 0 <= focus["x"] <= 360 - focus["width"] and focus["height"] > 30


def test_a_models_names_stay_text(visit, save):
    name = "</title></svg></script><img src=x onerror=alert(1)>"
    model = parse(FAULTY)
    model.graph.node[0].name = model.graph.node[0].input[1] = model.graph.input[1].name = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "批次的大小" * 9
    page = visit("check", save(model))
    assert page.texts(".what small")[0] == f"MatMul {name}"
    assert page.value("[all('img').length, all('script').length]") == [0, 1]
    assert page.value(CLASHES) == []


def test_it_reads_without_scripts(visit, save):
    page = visit("check", save(FAULTY), wrap=lambda text: framed(text, "allow-same-origin"))
    inside = page.value("all('iframe')[0].contentDocument.body.innerText")
    assert "cannot multiply" in inside and "Collapse all" not in inside
    assert page.value("shown('.focus', all('iframe')[0].contentDocument).length") >= 3


def test_it_works_in_the_sandboxed_frame_of_a_notebook_and_leaves_its_history_alone(visit, batch):
    page = visit("check", batch, wrap=framed)
    before = page.value("[location.href, history.length]")
    page.driver.switch_to.frame(0)
    page.click("th button", "errors")
    page.click("td a", "traced")
    assert page.sees(page.find("h2 span", "traced"))
    search(page, "channels")
    assert (models(page), rules_shown(page)) == (["classifier"], ["conv"])
    page.driver.switch_to.default_content()
    assert page.value("[location.href, history.length]") == before
