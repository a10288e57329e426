"""The page in Chromium, with the network off."""

import html
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from tests.support import ROOT, parse

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

FAULTY = """g (float[batch, 3] x, float[4, 5] w, float[2] spare)
    => (float[?, ?] y, float[?, ?] z, s) {
    [head] y = MatMul (x, w)
    [swap] z = Transpose <perm = [1, 1]> (x)
    [init] empty = SequenceEmpty ()
    [cast] wide = Cast <to = 11> (x)
    [append] s = SequenceInsert (empty, wide)
}"""

# Text that lies outside its drawing or its box, and boxes and labels that lie on one another.
CLASHES = """() => [...document.querySelectorAll(".graph")].flatMap((graph) => {
  const area = (element) => element.getBoundingClientRect();
  const within = (a, b) =>
    Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) <= 1;
  const meet = (a, b) =>
    a.left < b.right - 2 && b.left < a.right - 2 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const texts = [...graph.querySelectorAll("text")].filter((text) =>
    !within(area(text), area(text.closest(".box")?.querySelector(".outline") ?? graph)));
  const solid = [...graph.querySelectorAll(".box, .arrow > g")];
  const covered = solid.filter((a) => solid.some((b) => a !== b && meet(area(a), area(b))));
  return [...texts, ...covered].map((element) => element.textContent);
})"""
COLOURS = """(selector) => {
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
}"""


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def visit(browser, doctor):
    """Opens a command's report. It must ask for nothing else, and raise and log nothing."""
    trouble, contexts = [], []

    def open_report(*args, width=1280, wrap=str, **options):
        file = Path("report.html").resolve()
        file.write_text(wrap(doctor(*args, "--output-format", "html").stdout))
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(offline=True, viewport=size, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url == file.as_uri() or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert trouble == []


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
            f"w{i} = DequantizeLinear (q{i}, s{i}) " * bool(steps)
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
    return page.locator(".card:visible .what > i").all_inner_texts()


def column(page, title, number):
    panel = page.locator(".panel", has=page.get_by_role("heading", name=title))
    return panel.locator(f"tr:visible td:nth-child({number})")


def contrast(first, second):
    """As WCAG defines it."""
    shares = np.array([first, second]) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    dark, light = sorted(linear @ (0.2126, 0.7152, 0.0722))
    return (light + 0.05) / (dark + 0.05)


def test_a_finding_is_drawn_with_its_types_and_the_way_from_cause_to_symptom(visit, save):
    page = visit("check", save(FAULTY))
    card = page.locator(".card", has_text="cannot insert float64")
    expect(card.get_by_role("img")).to_be_visible()
    cause, symptom = (card.locator(".box", has_text=role) for role in ("cause", "symptom"))
    expect(cause).to_contain_text("SequenceEmpty")
    expect(symptom).to_contain_text("SequenceInsert")
    assert cause.bounding_box()["y"] < symptom.bounding_box()["y"]
    expect(card.locator(".arrow.way")).to_contain_text("sequence<float32")
    expect(card.locator(".arrow:not(.way) tspan")).to_have_text("float64")
    assert page.evaluate(CLASHES) == []


def test_findings_are_filtered_by_severity_by_rule_and_by_text(visit, save):
    page = visit("check", save(FAULTY))
    everything = rules_shown(page)
    assert everything[:3] == ["matmul", "transpose-perm", "sequence-elem-type"]
    page.get_by_role("button", name="error").click()
    assert rules_shown(page) == everything[:3] != everything
    page.get_by_label("Rule", exact=True).select_option("matmul")
    assert rules_shown(page) == ["matmul"]
    page.keyboard.press("Escape")
    assert rules_shown(page) == everything
    page.get_by_role("searchbox").fill("SWAP twice")
    assert rules_shown(page) == ["transpose-perm"]
    expect(page.get_by_role("status")).to_have_text(f"1 of {len(everything)}")
    page.get_by_role("searchbox").fill("no such thing")
    expect(page.get_by_text("Nothing fits the filter.")).to_be_visible()


def test_the_search_finds_a_finding_that_is_folded_under_one_like_it(visit, save):
    nodes = " ".join(f"[layer{i}] y{i} = Softmax <axis = 5> (x)" for i in range(9))
    page = visit(
        "check", save(f"g (float[2] x) => (float[2] y0) {{ {nodes} }}"), "--select", "axis"
    )
    expect(page.locator(".card:visible")).to_contain_text("layer0")
    page.get_by_role("searchbox").fill("layer7")
    page.locator(".card:visible summary", has_text="layer7").click()
    expect(page.locator(".focus:visible")).to_contain_text("layer7")


def test_it_can_be_read_by_keyboard_alone(visit, save):
    page = visit("check", save(FAULTY))
    focused, press = page.locator(":focus"), page.keyboard.press
    for key in "jjjk":
        press(key)
    expect(focused).to_contain_text("transpose-perm")
    press("Enter")
    expect(page.locator("[open] .focus", has_text="swap")).to_have_count(0)
    press("/")
    page.keyboard.type("jk")
    expect(focused).to_have_value("jk")
    for key in ("Escape", "Tab", "Space"):
        press(key)
    expect(focused).to_have_attribute("aria-pressed", "true")
    for key in ("j", "Tab", "Enter"):
        press(key)
    expect(page.locator("#rule-matmul").get_by_text("How to mend it")).to_be_in_viewport()


def test_the_table_of_a_batch_sorts_and_leads_to_each_model(visit, batch):
    page = visit("check", batch)
    names = column(page, "Models", 1)
    by_name = names.all_inner_texts()
    assert len(by_name) == 5
    page.get_by_role("button", name="errors").click()
    expect(column(page, "Models", 3)).to_have_text(["2", "1", "1", "0", "0"])
    page.get_by_role("button", name="size").click()
    page.keyboard.press("Enter")
    expect(page.locator("[aria-sort=ascending]")).to_have_text("file size")
    assert [Path(n).stem for n in names.all_inner_texts()[:2]] == ["junk", "traced"]
    page.get_by_role("button", name="model").first.click()
    expect(names).to_have_text(by_name)
    page.get_by_role("link", name="traced").click()
    expect(page.get_by_role("heading", name="traced")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("collect")
    assert (names.count(), rules_shown(page)) == (1, ["sequence-elem-type"])
    assert page.evaluate(CLASHES) == []


def test_a_diff_has_its_sides_next_to_each_other_and_its_charts(visit, twins):
    page = visit("diff", *twins, "--run")
    a, b = page.locator(".card", has_text="first part").locator("figure").all()
    expect(a).to_contain_text("float.onnx")
    expect(b).to_contain_text("DequantizeLinear")
    left, right = a.bounding_box(), b.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"] + 1

    chart = page.get_by_role("img", name="relative error")
    expect(chart.locator("title", has_text="enters at MatMul dense1")).to_have_count(1)
    whole, marked = chart.bounding_box(), chart.locator(".source").bounding_box()
    assert marked["x"] - whole["x"] == pytest.approx(whole["width"] / 3, abs=2)  # the third of six
    assert 0.5 < marked["height"] / whole["height"] < 0.75  # about 20%, between 1% and 100%
    expect(column(page, "Sensitivity", 1).first).to_contain_text("dense1")
    widths = [
        bar.bounding_box()["width"] for bar in column(page, "Sensitivity", 3).locator("i").all()
    ]
    assert widths[0] > 5 * widths[1] > 0
    page.get_by_text("2 more like it").click()
    for change in page.locator(".others .card > summary").all():
        change.click()
    expect(page.locator(".added .focus:visible")).to_have_count(3)
    assert page.evaluate(CLASHES) == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_in_both_themes_and_the_button_swaps_them(visit, batch, scheme):
    page = visit("check", batch, color_scheme=scheme)

    def is_dark():
        return max(page.evaluate(COLOURS, "body")[0][1]) < 128

    assert is_dark() == (scheme == "dark")
    texts = "h1, p, b, .what i, a, td, th, code, small, mark, figcaption, text:not(.tag), tspan"
    assert min(contrast(*pair) for pair in page.evaluate(COLOURS, texts)) >= 4.5
    page.locator("#theme").click()
    assert is_dark() != (scheme == "dark")


@pytest.mark.parametrize("command", ["check", "infer", "run", "diff"])
def test_a_narrow_screen_never_scrolls_sideways(visit, batch, twins, command):
    page = visit(command, *((*twins, "--run") if command == "diff" else [batch]), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    focus = page.locator(".focus").first.bounding_box()
    assert 0 <= focus["x"] <= 360 - focus["width"] and focus["height"] > 30


def test_a_models_names_stay_text(visit, save):
    name = "</title></svg></script><img src=x onerror=alert(1)>"
    model = parse(FAULTY)
    model.graph.node[0].name = model.graph.node[0].input[1] = model.graph.input[1].name = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "批次的大小" * 9
    page = visit("check", save(model))
    expect(page.locator(".what small").first).to_have_text(f"MatMul {name}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate(CLASHES) == []


def test_it_reads_without_scripts(visit, save):
    page = visit("check", save(FAULTY), java_script_enabled=False)
    expect(page.get_by_role("img", name="MatMul head")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_hidden()


def test_it_works_in_the_sandboxed_frame_of_a_notebook(visit, batch):
    def framed(page):
        source = html.escape(page)
        return f'<iframe sandbox="allow-scripts" height="700" srcdoc="{source}"></iframe>'

    frame = visit("check", batch, wrap=framed).frame_locator("iframe")
    frame.get_by_role("link", name="traced").click()
    expect(frame.get_by_role("heading", name="traced")).to_be_in_viewport()
    frame.get_by_role("searchbox").fill("channels")
    assert rules_shown(frame) == ["conv"]
