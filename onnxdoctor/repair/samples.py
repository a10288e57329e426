"""The inputs of a repair: those that a search may see, and those that are held out."""

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint.subject import Subject
from onnxdoctor.repair.workspace import Feeds
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.samples import samples_of
from onnxdoctor.runtime.options import InputSource

GENERATED = 3  # samples, where the user gives none
MAX_SEARCHED, MAX_KEPT = 16, 24
HELD_OUT = 3  # every third


class Samples:
    """Each is read when it is needed, so memory does not grow with their number."""

    def __init__(self, subject: Subject, source: InputSource) -> None:
        pins = Pins.of(subject.settings)
        self._analysis = analyse(subject.model, pins) if pins != Pins() else subject.analysis
        self._roles = subject.roles if pins == Pins() else None
        self.are_given = bool(source.samples or source.path or source.named)
        entries = [*samples_of(source._replace(progress=iter))]
        if not self.are_given:
            seeds = range(source.seed, source.seed + GENERATED)
            entries = [(f"seed {seed}", source._replace(seed=seed)) for seed in seeds]
        self.names, self.sources = zip(*entries, strict=True)
        numbers = range(len(entries))
        seen = [n for n in numbers if n % HELD_OUT != HELD_OUT - 1] if len(numbers) > 2 else [0]
        self.searched = seen[:: -(-len(seen) // MAX_SEARCHED)]
        self.held_out = [number for number in numbers if number not in self.searched]
        self.kept = [*self.searched, *self.held_out][:MAX_KEPT]

    def inputs(self, number: int) -> Inputs:
        """Raises CannotGenerateError."""
        return Chooser(self._analysis, self.sources[number], self._roles).first()

    def feeds(self, number: int) -> Feeds:
        return self.inputs(number).values
