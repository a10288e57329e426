"""Chooses how a sample is prepared, by what it is and what the graph takes."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np

from onnxdoctor.core.settings import ImageSettings
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.preparing import pictures, sound, text
from onnxdoctor.pipeline.preparing.libraries import Processors
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.samples import Medium, RealSample
from onnxdoctor.pipeline.settings_files import PREPROCESSOR, SettingsFiles
from onnxdoctor.support.errors import DoctorError

_OF_ULTRALYTICS = ImageSettings(fit="pad")
_HOW_TO_STATE = (
    "state it with --image-scale, --image-mean, --image-std and --channel-order. Most ImageNet "
    "classifiers take --image-fit crop --image-mean 0.485,0.456,0.406 --image-std 0.229,0.224,0.225"
)


class Preparer:
    """For the graph that a sample enters first."""

    def __init__(self, ends: Ends, settings: SettingsFiles) -> None:
        self._ends, self._settings = ends, settings
        self.processors = Processors(settings)

    def takes(self, medium: Medium) -> bool:
        ends = self._ends
        if medium is Medium.TEXT:
            return bool(ends.tokens or self._strings)
        return bool(ends.picture if medium is Medium.PICTURE else ends.sound)

    @cached_property
    def _strings(self) -> str | None:
        """The one input of a graph that does its own tokenizing."""
        (name, kind), *others = self._ends.inputs.items() or [(None, None)]
        return name if kind and kind.dtype == "string" and not others else None

    def prepare(self, sample: RealSample) -> Prepared:
        """Raises DoctorError for a sample or a processor that cannot be read."""
        prepared = Prepared(sample)
        if sample.text is not None and self.takes(Medium.TEXT):
            self._add_text(prepared)
        if sample.file and self.takes(sample.medium):
            add = self._add_picture if sample.medium is Medium.PICTURE else self._add_recording
            add(prepared, sample.file)
        return prepared

    def _add_text(self, prepared: Prepared) -> None:
        ends = self._ends
        if self._strings:
            shape = (1,) * len(ends.shape(self._strings))
            prepared.arrays[self._strings] = np.full(shape, prepared.sample.text, object)
            return
        is_decoder = ends.generates(self._settings)
        limit = text.token_limit(ends, self._settings, is_decoder=is_decoder)
        if is_decoder:
            text.add_prompt(prepared, self.processors.tokenizer, limit)
        else:
            text.add_text(prepared, self.processors.tokenizer, limit)

    def _add_picture(self, prepared: Prepared, file: Path) -> None:
        ends, stated = self._ends, self._ends.subject.settings.image
        is_grey = ends.picture_shape[0] == 1
        prepared.picture = pictures.read_picture(file, prepared.notes, is_grey=is_grey)
        if self.processors.has_preprocessor:
            if stated != ImageSettings():
                prepared.notes.append(
                    f"the folder's `{PREPROCESSOR}` is used, not the stated image settings"
                )
            pictures.add_processed(prepared, ends, self.processors.of_pictures)
            return
        if ends.metadata.get("author") == "Ultralytics" and ends.metadata.get("task") != "classify":
            stated = stated.over(_OF_ULTRALYTICS)
        # Any default would be a guess, and a wrong one gives a confident wrong answer.
        if stated == ImageSettings():
            raise DoctorError(
                f"no `{PREPROCESSOR}` says how this model's pictures are prepared; {_HOW_TO_STATE}"
            )
        pictures.add_as_stated(prepared, ends, stated)

    def _add_recording(self, prepared: Prepared, file: Path) -> None:
        if not self.processors.has_preprocessor:
            raise DoctorError(
                f"no `{PREPROCESSOR}` says at what rate, and in what form, this model takes sound"
            )
        sound.add_recording(prepared, file, self._ends, self.processors.of_sound)
