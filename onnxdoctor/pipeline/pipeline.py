"""The graphs that a sample goes through, around the one that a command was given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from onnxdoctor.comparison.side import Side
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import reader
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.errors import NoAnswerError
from onnxdoctor.pipeline.graph import Arrays, Graph, Step
from onnxdoctor.pipeline.layout import FIRST_STEPS, PLAIN, Folder, GraphFile, Part
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.preparing.preparer import Preparer
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.support.errors import UnreadableError


@dataclass
class Pipeline:
    """Another graph is read, and its side opened, only when a sample needs it."""

    subject: Subject
    folder: Folder | None
    side_for: Callable[[Subject], Side]
    max_new_tokens: int | None = None
    stands_for: GraphFile | None = None  # the file whose part it plays, if its own name gives none

    @cached_property
    def settings(self) -> SettingsFiles:
        return self.folder.settings if self.folder else SettingsFiles(())

    @cached_property
    def own(self) -> Graph:
        path, ends = str(self.subject.model.origin.path or "the model"), Ends(self.subject)
        file = self.folder.file(path) if self.folder else GraphFile(path, Part.OTHER, path, PLAIN)
        if file.part is Part.OTHER and self.stands_for:
            file = self.stands_for._replace(path=path)
        elif file.part is Part.OTHER:  # such as a repaired copy, under a name of the user's
            is_later = self.subject.roles.takes_one_token and not self.subject.roles.cache_switch
            file = file._replace(part=Part.LATER_STEPS if is_later else Part.WHOLE)
        return Graph(file, ends, self.settings, partial(self.side_for, self.subject))

    def _partner(self, of: Graph, *parts: Part) -> Graph | None:
        if self.own.file.part in parts:
            return self.own
        if self.folder is None or (file := self.folder.partner(of.file, *parts)) is None:
            return None
        try:
            model = reader.read(file.path)
        except UnreadableError as error:
            raise NoAnswerError(f"`{file.name}` is unreadable: {error.cause}") from None
        subject = Subject(analyse(model, Pins()), self.subject.settings)
        return Graph(file, Ends(subject), self.settings, partial(self.side_for, subject))

    @cached_property
    def main(self) -> Graph:
        """The graph whose outputs are the answer. Of a decoder, it is the first step."""
        found = self._partner(self.own, *FIRST_STEPS)
        is_behind = found and (self.own.file.part is not Part.ENCODER or found.ends.encoded)
        return found if found and is_behind else self.own

    @cached_property
    def encoder(self) -> Graph | None:
        """None unless its result goes to a decoder."""
        if self.own.file.part is Part.ENCODER:
            return None if self.main is self.own else self.own
        return self._partner(self.own, Part.ENCODER) if self.main.ends.encoded else None

    @cached_property
    def later_steps(self) -> Graph | None:
        """The graph that takes the cache. None if all tokens must be fed again in each step."""
        if self.own.file.part is Part.LATER_STEPS:
            return self.own
        if self.main.takes_back:
            return self.main
        found = self._partner(self.main, Part.LATER_STEPS) if self.main.ends.caches else None
        return found if found and found.file.variant == self.main.file.variant else None

    @cached_property
    def front(self) -> Graph:
        """The graph that a sample enters first."""
        return self.own if self.own.file.part is Part.ENCODER else self.encoder or self.main

    @cached_property
    def preparer(self) -> Preparer:
        return Preparer(self.front.ends, self.settings)

    def with_side(self, side: Side) -> Pipeline:
        """The same, with this side in the place of its own graph's. The others are shared."""
        other, own = replace(self), replace(self.own, side=side)
        graphs = {
            name: getattr(self, name) for name in ("own", "main", "encoder", "later_steps", "front")
        }
        vars(other).update(
            {n: own if g is self.own else g for n, g in graphs.items()}, preparer=self.preparer
        )
        return other

    @property
    def files_run(self) -> tuple[str, ...]:
        """The names of the graphs that have been run, in the order of a sample's way."""
        graphs = (vars(self).get(name) for name in ("front", "main", "later_steps"))
        return tuple(dict.fromkeys(graph.file.name for graph in graphs if graph and graph.side))

    def first_step(self, prepared: Prepared) -> Step:
        return Step(prepared.arrays, prepared.tokens, padding=prepared.padding)

    def run_front(self, prepared: Prepared) -> Arrays:
        return self.front.run(self.first_step(prepared))
