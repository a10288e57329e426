"""Takes one sample through the graphs of a generating model, step by step."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from onnxdoctor.inference.roles import names
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.graph import Arrays, Graph, Step
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared


class Decoding:
    """Making one runs the encoder, if there is one and its outputs are not given."""

    def __init__(
        self, pipeline: Pipeline, prepared: Prepared, encoded: Arrays | None = None
    ) -> None:
        self.pipeline, self.prepared = pipeline, prepared
        self.tokens: list[int] = []  # those that have been fed
        self._encoded: Arrays = {}  # the encoder's outputs
        self._mask: Array | None = None  # of the encoder's tokens
        self._latest: Array = np.zeros(0)  # the scores after the last token
        self._cache: Arrays = {}  # by the output that gave each part
        if encoder := pipeline.encoder:
            self._encoded = encoded or pipeline.run_front(prepared)
            masks = encoder.ends.subject.roles.masks if prepared.tokens else ()
            self._mask = encoder.feeds(pipeline.first_step(prepared))[masks[0]] if masks else None
        elif pipeline.main.ends.encoded:
            raise UnknownTaskError(
                f"`{pipeline.main.file.name}` needs an encoder, and none lies beside it"
            )

    def restart(self) -> None:
        self.tokens, self._cache = [], {}

    def next_step(self, new: Sequence[int]) -> tuple[Graph, Step]:
        later = self.pipeline.later_steps if self.tokens else None
        graph, given = later or self.pipeline.main, self._encoded | (self._cache if later else {})
        arrays = {name: given[out] for out, name in graph.takes_back.items() if out in given}
        for name in graph.ends.inputs if self._encoded else ():
            if names.ENCODED.search(name) or names.ENCODER_MASK.search(name):
                hidden = self._encoded[names.encoder_output_for(name, self._encoded) or ""]
                mask = np.ones(hidden.shape[:2]) if self._mask is None else self._mask
                arrays[name] = hidden if names.ENCODED.search(name) else mask
        tokens, past = (new, len(self.tokens)) if later else ([*self.tokens, *new], 0)
        return graph, Step(arrays, tokens, past, self.prepared.padding)

    def feed(self, new: Sequence[int]) -> Array:
        """Gives the scores for the token after these."""
        if new:
            self.scores_at_each(new)
        return self._latest.copy()

    def scores_at_each(self, new: Sequence[int]) -> Array:
        """Feeds them, and gives a row of scores after each. Some graphs give only the last."""
        graph, step = self.next_step(new)
        outputs = graph.run(step)
        # A merged decoder computes the encoder's keys and values in its first step only.
        self._cache |= {
            name: value
            for name, value in outputs.items()
            if name not in self._cache or not names.CROSS_ATTENTION.search(name)
        }
        self.tokens += new
        scores = graph.first_row(outputs, graph.ends.logits)[
            : len(step.tokens)
        ]  # the rest is padding
        self._latest = scores[-1].astype(np.float32)
        return scores[-len(new) :].astype(np.float32, copy=False)
