"""The graph round a finding or a change, as plain data for a report that draws it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Diagnostic, Location, Related


class Focus(NamedTuple):
    """What an excerpt is cut round. Findings that point at the same things share one."""

    at: tuple[Location, ...]
    notes: tuple[Related, ...] = ()  # those that have a place
    mentions: tuple[str, ...] = ()  # the names in its text, among them any outputs that it spoils
    blamed: tuple[tuple[str, bool], ...] = ()  # operands at fault; true if for their element type
    is_foreign: bool = False  # `at` is in the other model of a diff, and this one lacks it

    @staticmethod
    def of(diagnostic: Diagnostic) -> Focus:
        text = " ".join([diagnostic.message, *(note.message for note in diagnostic.related)])
        return Focus(
            (diagnostic.location,),
            tuple(note for note in diagnostic.related if note.location),
            tuple(dict.fromkeys(re.findall("`([^`]+)`", text))),
            tuple(
                (o.value, o.marks[0][1] <= len(o.type.partition("[")[0]))
                for o in diagnostic.operands
                if o.marks
            ),
        )


class BoxKind(StrEnum):
    NODE = "node"
    INPUT = "input"
    OUTPUT = "output"
    WEIGHT = "initializer"
    MISSING = "undefined"
    GAP = "gap"  # stands for nodes that are left out


class Box(NamedTuple):
    kind: BoxKind
    title: str  # the operator, the kind of value, or what is left out
    name: str = ""
    scope: str = ""  # the subgraph or function that it lies in
    is_focus: bool = False
    role: str = ""  # on the marked way: "cause", "suspect", "origin" or "symptom"
    notes: tuple[int, ...] = ()  # those of the Focus that point here, counted from 1
    attributes: tuple[str, ...] = ()


class ArrowKind(StrEnum):
    VALUE = "value"
    CARRIED = "carried"  # from an output of a loop's body to its input in the next iteration
    LINK = "link"  # no value passes; `type` says what its ends have to do with each other


class Arrow(NamedTuple):
    source: int  # positions among the boxes
    target: int
    value: str = ""
    type: str = ""
    is_on_way: bool = False  # from the cause to the symptom
    kind: ArrowKind = ArrowKind.VALUE


class Excerpt(NamedTuple):
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]


class Portrait(NamedTuple):
    """What a page shows of a model itself."""

    size: int  # of its file, in bytes
    producer: str
    opsets: Mapping[str, int]
    operators: Mapping[str, int]  # how many nodes of each
    interface: tuple[tuple[str, str, str], ...]  # the role, the name and the declared type
    excerpts: Mapping[Focus, Excerpt | None]  # None where there is nothing to draw
    earlier: Portrait | None = None  # of the model that a repair started from

    @property
    def nodes(self) -> int:
        return sum(self.operators.values())
