"""The inputs of a repair: the samples that a search may use, and those held out to test it."""

from onnxdoctor.comparison.coverage.search import Search
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import ModelSide, Sample
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint.subject import Subject
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.samples import samples_of, sifted
from onnxdoctor.runtime.options import InputSource

MAX_SEARCHED = 16  # the most samples that a search uses, since it runs them again and again
MAX_KEPT = 24  # the most samples whose right outputs are cached on disk
HELD_OUT = 3  # every third of the user's samples is held out, as are those beyond MAX_SEARCHED
UNSEEN_SEED = 1000  # added to the seed, to generate a held-out sample that has other values


class Samples:
    """The samples, by number.

    A user's sample is read only when it is needed, so memory does not grow with their number.
    """

    def __init__(self, subject: Subject, source: InputSource) -> None:
        self._subject, self.seed = subject, source.seed
        self.are_given = source.is_given
        self.source, self.notes = sifted(source._replace(progress=iter), subject.model.main.inputs)
        entries = dict(samples_of(self.source))
        self.names, self.sources = [*entries], [*entries.values()]
        self._generated: list[Sample] = []
        numbers = range(len(self.names))
        seen = [n for n in numbers if n % HELD_OUT != HELD_OUT - 1] if len(numbers) > 2 else [0]
        self.searched = seen[:: -(-len(seen) // MAX_SEARCHED)]
        self.held_out = [number for number in numbers if number not in self.searched]

    def generate(self, subject: Subject, side: ModelSide) -> None:
        """Generates inputs that cover the model, unless the user gave samples.

        One more set, from another seed, is held out. Raises CannotGenerateError.
        """
        if self.are_given or self._generated:
            return
        self._subject, comparator = subject, Comparator(side, side, {})
        Search(comparator, [side]).on_generated(self._chooser(self.sources[0]))
        if covering := [*comparator.generated.values()]:
            unseen = self._chooser(InputSource(seed=self.seed + UNSEEN_SEED)).first()
            comparator.add(Sample("unseen values", unseen.values, is_optional=True))
            self._generated = [*comparator.generated.values()]
            self.searched = [*range(len(covering))]
            self.held_out = [*range(len(covering), len(self._generated))]

    @property
    def kept(self) -> list[int]:
        """The numbers of the samples whose right outputs are cached on disk."""
        return [*self.searched, *self.held_out][:MAX_KEPT]

    def _chooser(self, source: InputSource) -> Chooser:
        subject, pins = self._subject, Pins.of(self._subject.settings)
        if pins == Pins():
            return Chooser(subject.analysis, source, subject.roles)
        return Chooser(analyse(subject.model, pins), source)

    def inputs(self, number: int) -> Inputs:
        """Reads the inputs of one of the user's samples. Raises CannotGenerateError."""
        return self._chooser(self.sources[number]).first()

    def name(self, number: int) -> str:
        return self._generated[number].name if self._generated else self.names[number]

    def __getitem__(self, number: int) -> Sample:
        """Returns the sample with this number. Raises CannotGenerateError."""
        if self._generated:
            return self._generated[number]
        return Sample(self.names[number], self.inputs(number).values)
