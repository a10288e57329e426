"""Draws a whole report at a terminal."""

from __future__ import annotations

from onnxdoctor.core.sections import Sentence
from onnxdoctor.report.document import Chapter, Report
from onnxdoctor.report.terminal.blocks import COLOURS, show_section, show_sentences
from onnxdoctor.report.terminal.cards import Room, show_cards
from onnxdoctor.report.terminal.screen import Screen, styled
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import plural


def draw(report: Report, view: View) -> str:
    """The verdict is the first line. It is also the last, since a terminal scrolls."""
    screen = Screen(plain=view.plain)
    style = f"bold {COLOURS[report.tone]}"
    verdict = styled(report.verdict, style)
    screen.paragraph(verdict)
    title = [Sentence(report.title, report.title_label)] if report.title_label else []
    show_sentences(screen, [*title, *report.opening])
    for section in report.overview:
        show_section(screen, section, view)
    room = Room.unlimited() if view.everything else Room()
    for chapter in report.chapters:
        _show_title(screen, chapter)
        show_cards(screen, chapter.groups, room)
        for section in chapter.sections:
            show_section(screen, section, view)
    if room.hidden:
        screen.gap()
        screen.paragraph(f"… and {plural(room.hidden, 'more finding')}: --all shows them.")
    if screen.height > 1:
        screen.gap()
        is_cut = report.gist and verdict.cell_len > screen.width
        screen.paragraph(styled(report.gist, style) if is_cut else verdict)
    return screen.take()


def _show_title(screen: Screen, chapter: Chapter) -> None:
    """A chapter of nothing but findings needs no title, since each names its rule and its model."""
    has_sections = any(section.blocks for section in chapter.sections)
    has_changes = any(not group[0].rule for group in chapter.groups)
    if chapter.title and (has_changes or (has_sections and chapter.standing)):
        screen.gap()
        style = "bold underline" if chapter.standing else "bold"
        screen.paragraph(styled(chapter.title, style))
