"""What the gates say of a model."""

from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison, agree


class Verdict(NamedTuple):
    outputs: dict[str, Comparison]
    failure: str | None = None

    @property
    def passes(self) -> bool:
        return agree(self.outputs) is True

    @property
    def shortfall(self) -> str:
        if self.failure:
            return f"it does not run: {self.failure}"
        wrong = (
            f"for `{n}`, {c.reason or c.detail}"
            for n, c in self.outputs.items()
            if c.match is False
        )
        return next(wrong, "no output has numbers that can be compared")


class Accuracy(NamedTuple):
    searched: Verdict
    held_out: Verdict  # empty if there are no such samples, or they have nothing to compare

    @property
    def passes(self) -> bool:
        return (
            self.searched.passes
            and not self.held_out.failure
            and agree(self.held_out.outputs) is not False
        )

    @property
    def shortfall(self) -> str:
        if self.searched.passes:
            return f"on the held-out samples, {self.held_out.shortfall}"
        return self.searched.shortfall
