"""How a result shows itself: printed, in a failed assertion, and in a notebook."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from html import escape
from typing import Any, Self

from onnxdoctor.api.arguments import chosen
from onnxdoctor.core.diagnostics import Diagnostic, Severity, Status, place
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.settings import Settings
from onnxdoctor.report import formats
from onnxdoctor.report.view import View
from onnxdoctor.support.records import Hidden
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import clipped, plural, series

MAX_REPR = 240  # characters; pytest cuts the middle out of a longer one
MAX_PATH = 40
NO_PATH = "<model>"  # in a report, for one that was given as bytes or a ModelProto
_FRAME = 'sandbox="allow-scripts" style="width: 100%; height: 40em; border: 0; resize: vertical"'


@dataclass(frozen=True, kw_only=True, repr=False)
class Shown:
    view: Hidden[View] = field(default=View("check"), compare=False)

    @classmethod
    def of(cls, result: Any, view: View, **more: Any) -> Self:
        """With the fields that it shares with a command's result."""
        names = {f.name for f in fields(cls)} & {f.name for f in fields(result)}
        return cls(**{name: getattr(result, name) for name in names} | more, view=view)

    def report(self, output_format: str = "rich") -> str:
        """In any of the command's formats, without colour."""
        chosen("output_format", [output_format], formats.FORMATS[self.view.command])
        subject = self._subject(for_people=output_format in ("rich", "html"))
        return "".join(formats.render(subject, output_format, self.view._replace(plain=True)))

    def __str__(self) -> str:
        return self.report().rstrip("\n")

    def __repr__(self) -> str:
        text = printable(f"{type(self).__name__} {self._gist()}")
        return f"<{clipped(text, MAX_REPR - 2)}>"

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        """For IPython, where there is room for the report."""
        printer.text(str(self))

    def _repr_html_(self) -> str:
        """For a notebook. In the sandbox, the page's style and script reach nothing else."""
        if "html" not in formats.FORMATS[self.view.command]:
            return f"<pre>{escape(str(self))}</pre>"
        title, page = escape(repr(self)), escape(self.report("html"))
        return f'<iframe {_FRAME} title="{title}" srcdoc="{page}"></iframe>'

    def _subject(self, *, for_people: bool) -> Any:
        """What the command's formats take."""
        raise NotImplementedError

    def _gist(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, repr=False)
class ShownModel(Shown, ModelResult):
    """The result of a command that has a gate."""

    files: Hidden[tuple[ModelResult, ...]] = ()  # for a folder, the result of each of its graphs

    @property
    def ok(self) -> bool:
        return self.status is Status.OK and not self.fails_gate

    @property
    def standing(self) -> str:
        return ModelResult(
            path="", diagnostics=self.diagnostics, fails_gate=self.fails_gate
        ).standing

    def _subject(self, *, for_people: bool) -> Any:
        return [*self.files] or [named(self) if for_people else self]

    def _gist(self) -> str:
        return f"{short(self.path)}{findings(self.diagnostics) or 'ok'}"


def named(result: ModelResult) -> ModelResult:
    return replace(result, path=NO_PATH) if result.path == "-" else result


def fails(result: ModelResult, settings: Settings) -> bool:
    return any(diagnostic.fails(settings.fail_on) for diagnostic in result.diagnostics)


def short(path: str) -> str:
    """What starts a gist."""
    return "" if path == "-" else f"{path if len(path) <= MAX_PATH else '…' + path[-MAX_PATH:]}: "


def findings(diagnostics: tuple[Diagnostic, ...]) -> str:
    """How many there are, and the gravest."""
    if not diagnostics:
        return ""
    first, levels = diagnostics[0], [diagnostic.severity for diagnostic in diagnostics]
    counts = series(plural(levels.count(level), level) for level in Severity if level in levels)
    lead = f"{counts}, first " if diagnostics[1:] else ""
    at = place("", first.location._replace(trail=first.location.trail[-1:]))
    return f"{lead}{first.severity}[{first.rule}]: {first.message}{f' (at {at})' if at else ''}"
