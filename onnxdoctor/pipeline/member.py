"""What a rule of the family `folder` is given: one graph, and the files beside it.

Each graph is checked by itself, in any worker. So that a fault is reported once, only the lead
and its encoder are held to the settings, and of two graphs only one looks at the other.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from onnxdoctor.core import catalogue
from onnxdoctor.core.rule import Rule
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import external, reader
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.fingerprints import initializers_of
from onnxdoctor.pipeline.layout import Folder, GraphFile, Part, folder_around
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.pipeline.vocabulary import Vocabulary
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.files import version_of


@lru_cache(maxsize=1)
def _read(path: str, _version: str) -> Model:
    """Most graphs of a folder are compared with the same one."""
    return reader.read(path)


@dataclass
class Member:
    subject: Subject
    folder: Folder
    file: GraphFile
    lead: GraphFile
    _others: dict[str, Model | None] = field(default_factory=dict)

    @staticmethod
    def of(subject: Subject, path: str) -> Member | None:
        """None unless the model was named by its folder."""
        lead = subject.settings.folder_lead
        if lead is None or (folder := folder_around(path)) is None:
            return None
        return Member(subject, folder, folder.file(path), folder.file(lead))

    def findings(self) -> list[Finding]:
        chosen = self.subject.settings
        rules = [r for r in catalogue.in_family("folder") if catalogue.is_selected(r, chosen)]
        return engine.checked(self, rules, chosen)

    @property
    def settings(self) -> SettingsFiles:
        return self.folder.settings

    @cached_property
    def ends(self) -> Ends:
        return Ends(self.subject)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.settings)

    @property
    def is_lead(self) -> bool:
        return self.file == self.lead

    @property
    def takes_samples(self) -> bool:
        """Whether it is the graph that prepared samples go into, of the lead's variant."""
        return self.file == (self.folder.partner(self.lead, Part.ENCODER) or self.lead)

    @property
    def leads_generation(self) -> bool:
        return self.is_lead and self.ends.generates(self.settings)

    @property
    def decoder(self) -> GraphFile | None:
        """The one that takes this encoder's result. Of two, the smaller is quicker to read."""
        return self.folder.partner(self.file, Part.DECODER, Part.MERGED, Part.WHOLE)

    def other(self, file: GraphFile | None) -> Model | None:
        """Another graph of the folder. One that is unreadable says so in its own turn."""
        if file and file.path not in self._others:
            try:
                version = version_of(os.stat(file.path))
                self._others[file.path] = _read(os.path.abspath(file.path), version)
            except (OSError, UnreadableError, DoctorError):
                self._others[file.path] = None
        return self._others[file.path] if file else None

    def finding(self, rule: Rule, message: str, cure: str, value: str | None = None) -> Finding:
        return Finding(rule, message, cure, self.subject.model.main if value else None, value)

    def consulted(self) -> set[str]:
        """The paths that the findings rest on, from the graph's directory.

        A directory stands for the files that it lacks: it changes when one is added.
        """
        data = (
            os.path.join(os.path.dirname(path), external.entries(tensor).get("location", ""))
            for path, model in self._others.items()
            for _, tensor in (initializers_of(model) if model else ())
            if external.is_external(tensor)
        )
        places = filter(os.path.isdir, self.settings.places)
        paths = (*places, *self.settings.consulted, *self._others, *data)
        here = os.path.dirname(self.file.path) or os.curdir
        return {os.path.relpath(path, here) for path in paths}
