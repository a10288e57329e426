"""The manual is short and true: its commands run, its output is real, and its links work."""

import re

import pytest

from onnxdoctor.cli.main import program
from scripts.generate_doc_outputs import (
    MEASURE,
    PAGES,
    QUICK_PAGES,
    README,
    ROOT,
    TIME,
    arguments,
    follow,
    is_real,
    refreshed,
)
from tests.support import needs_recent_oracle

CHANGELOG = ROOT / "CHANGELOG.md"
MAX_WORDS = 15_000
PRINTED = "Failed.\n\nIt ran in 2.5 ms.\n  error  31%  ██▌\n\n3 nodes differ.\n"


def assert_can_be_followed(page):
    for step in follow(page):
        problem = f"`{step.line}` exits {step.status} and prints:\n{step.printed}"
        assert step.has_stated_status, problem
        assert step.shown is None or is_real(step.shown, step.printed, step.varying), problem


@needs_recent_oracle
@pytest.mark.parametrize("page", QUICK_PAGES, ids=lambda page: page.name)
def test_the_commands_run_and_print_what_is_shown(folder, page):
    """If a report has changed on purpose, `make docs` refreshes the pages."""
    assert_can_be_followed(page)


def test_the_commands_that_need_a_download_or_a_server_have_real_options():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    lines = re.findall(r"^(?: *- (?:run: )?)?(onnxdoctor \w+ .*--.*)", text, re.M)
    assert any("--scheduler" in line for line in lines)
    for line in lines:
        name, *words = arguments(line)
        command = program.get_command(None, name)
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("-")} <= known, line


def test_the_manual_is_within_its_limit():
    words = sum(len(page.read_text("utf-8").split()) for page in [*PAGES, CHANGELOG])
    assert words <= MAX_WORDS


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]


def test_the_readme_lists_every_page():
    table = README.read_text("utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


@pytest.mark.parametrize(
    ("shown", "holds"),
    [
        (PRINTED, True),
        ("Failed.\n...\n3 nodes differ.\n", True),
        ("...\nIt ran\nin 900 µs.\n error 0.4% ▏\n...\n", True),
        ("", False),
        ("Failed.\n", False),
        ("3 nodes differ.\n...\n", False),
        ("...\n4 nodes differ.\n", False),
        ("...\nnodes differ.\n", False),
        ("...\n3 nodes differ.\n...\nFailed.\n...\n", False),
    ],
)
def test_only_measures_and_marked_gaps_may_differ_from_the_real_output(shown, holds):
    assert is_real(shown, PRINTED, MEASURE) == holds


def test_a_command_that_runs_nothing_is_held_to_its_numbers():
    assert not is_real(PRINTED.replace("31%", "32%"), PRINTED, TIME)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("", PRINTED),
        ("Passed.\n", PRINTED),
        ("Passed.\n...\n", "Failed.\n...\n"),
        ("...\n  error  2%  ▏\n...\n", "...\n  error  31%  ██▌\n...\n"),
        ("...\nIt ran in 1 s.\n...\n", "...\nIt ran in 1 s.\n...\n"),
        ("...\nIt crashed.\n...\n", "...\nIt crashed.\n...\n"),
    ],
)
def test_a_block_is_refreshed_with_the_real_output(shown, expected):
    assert refreshed(shown, PRINTED) == expected
