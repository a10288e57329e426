"""A whole report as `content/` describes it, before a format draws it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.core.diagnostics import Diagnostic
from onnxdoctor.core.sections import Cell, Section, Sentence, Tone

if TYPE_CHECKING:
    from onnxdoctor.core.excerpts import Excerpt

SIGNS = {Tone.ADDED: "+", Tone.REMOVED: "-", Tone.CHANGED: "~"}


class Pane(NamedTuple):
    """The graph round a card's subject, which a page draws. A card of `diff` has two."""

    excerpt: Excerpt | None
    label: str = ""
    is_cut: bool = False  # there is no excerpt because the model has too many findings


class Card(NamedTuple):
    """A finding, a change, or a step of a repair."""

    level: str  # its severity, the level of a change, or what was done
    tone: Tone
    message: str
    place: str = ""
    diagnostic: Diagnostic | None = None
    panes: Sequence[Pane] = ()
    rule: str = ""  # a change has none
    facts: Sequence[Sentence] = ()  # the evidence of a card that has no diagnostic


class Chapter(NamedTuple):
    """One model of a batch, or one topic of a longer report."""

    groups: Sequence[Sequence[Card]] = ()  # the first card of a group stands for the others
    sections: Sequence[Section] = ()
    title: str = ""
    path: str = ""  # of the model that it is about, if there is one
    standing: Cell | None = None  # that model's status
    anchor: str = ""

    @property
    def is_empty(self) -> bool:
        return not self.groups and not any(section.blocks for section in self.sections)


class Tile(NamedTuple):
    """A large number at the top of a page."""

    value: str
    label: str
    tone: Tone | None = None


class Report(NamedTuple):
    title: str
    verdict: str
    tone: Tone
    grounds: Sequence[Sentence] = ()  # what the verdict rests on, and its caveats
    next_step: str = ""
    overview: Sequence[Section] = ()  # it stands above the chapters
    chapters: Sequence[Chapter] = ()
    tiles: Sequence[Tile] = ()
    facts: Sequence[str] = ()  # about the model's file, for a page
    gist: str = ""  # the verdict's main part, for a last line where the whole does not fit
    title_label: str = ""  # a terminal has no heading, so it lists the title under this label

    @property
    def opening(self) -> list[Sentence]:
        """What stands below the verdict, on the first screen."""
        return [*self.grounds, *([Sentence(self.next_step, "next")] if self.next_step else [])]
