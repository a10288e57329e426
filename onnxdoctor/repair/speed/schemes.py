"""The candidates that quantise a float model to int8, with onnxruntime's quantisers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.lint.cures import IncurableError
from onnxdoctor.lint.cures.opsets import at_opset
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, tensors
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.quantised.channels import PER_AXIS_SINCE
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.speed.candidate import Candidate
from onnxdoctor.repair.speed.libraries import Libraries, with_named_nodes
from onnxdoctor.repair.speed.optimisers import fuse
from onnxdoctor.repair.work import Work
from onnxdoctor.repair.workspace import Feeds, fitted

# Static quantisation suits a model that has this share of its multiply-accumulates in convolutions,
# and dynamic quantisation one that has this share in other layers.
LARGE_SHARE = 0.2
_LAYERS = ("Conv", "ConvTranspose", "MatMul", "Gemm")
_PRODUCTS = ["MatMul", "Attention", "LSTM"]  # the quantiser turns each Gemm into a MatMul
# The ranges of layers that a candidate may leave in float, as shares of all layers. The two ends of
# a network suffer most from quantisation.
_IN_FLOAT = {
    "the first eighth": (0, 0.125),
    "the first quarter": (0, 0.25),
    "the last quarter": (0.75, 1),
    "the first half": (0, 0.5),
}

Family = Sequence[Candidate]  # related candidates, from the fastest to the most accurate


@dataclass
class Schemes:
    libraries: Libraries
    source: Subject  # the float model
    samples: Samples
    feeds: Feeds

    @property
    def can_calibrate(self) -> bool:
        """Whether there are real samples, and enough of them to hold some out.

        Generated inputs give wrong ranges, and the samples that set the ranges cannot also test
        them.
        """
        return self.samples.are_given and bool(self.samples.held_out)

    def families(self) -> Iterator[tuple[Family, bool]]:
        """Returns each family of candidates, with whether it suits the model.

        The families that do not suit it come last, as a last resort.
        """
        work = Work(self.source.model, fitted(self.feeds, self.source.model))
        share = work.share(lambda visit: visit.node.op_type.startswith("Conv")) or 0
        static = [*self._static()] if self.can_calibrate else []
        found = [
            (static, share >= LARGE_SHARE),
            ([*self._dynamic()], share <= 1 - LARGE_SHARE),
            ([self._fused_and_dynamic()], share <= 1 - LARGE_SHARE),
        ]
        return iter(sorted(found, key=lambda family: not family[1]))

    @cached_property
    def _model(self) -> Model:
        """The float model, converted if possible to an opset that has per-channel scales."""
        model = self.source.model
        if model.opsets.get("", PER_AXIS_SINCE) < PER_AXIS_SINCE:
            with suppress(IncurableError):
                return at_opset(model, PER_AXIS_SINCE)
        return model

    def _static(self) -> Iterator[Candidate]:
        export = "use `quantize_static` with `activation_type=QuantType.QUInt8` and `per_channel`"
        how = "it statically, with unsigned activations and scales per channel"

        def scheme(name: str, detail: str, **options: Any) -> Candidate:
            make = partial(self._statically, **options)
            return Candidate(name, f"quantised {how}{detail}", make, export + detail, False, True)

        yield scheme("static int8", "")
        yield scheme("static int8, unclipped", ", and no value clipped", clips=False)
        for part, stretch in _IN_FLOAT.items():
            detail = f", but for {part} of the layers"
            yield scheme(f"static int8 but {part}", detail, stretch=stretch)

    def _statically(
        self, stretch: tuple[float, float] = (0, 0), clips: bool = True
    ) -> Model | None:
        model = self._model
        nodes = with_named_nodes(model).main.order
        layers = [at for at, node in enumerate(nodes) if node.op_type in _LAYERS]
        start, end = ([0, *layers[1:], len(nodes)][round(at * len(layers))] for at in stretch)
        if start == end and any(stretch):
            return None
        options = {
            "per_channel": model.opsets.get("", 0) >= PER_AXIS_SINCE,
            "nodes_to_exclude": [node.name for node in nodes[start:end]],
        }
        feeds = [fitted(self.samples[number].feeds, model) for number in self.samples.searched]
        return self.libraries.apply("quantise_statically", model, options, feeds, clips)

    def _dynamic(self) -> Iterator[Candidate]:
        export = "use `quantize_dynamic` with `per_channel`, and leave Conv out"

        def scheme(name: str, what: str, op_types: list[str], **options: Any) -> Candidate:
            make = partial(self._dynamically, self._model, op_types, **options)
            change = f"quantised {what} dynamically, with scales per channel"
            return Candidate(name, change, make, export, False, True)

        tables = (
            constants.named(node.graph, node.inputs[0])
            for node in self._model.nodes
            if node.op_type == "Gather"
        )
        if any(map(tensors.is_weight, tables)):
            what = "the matrix products and the embeddings"
            yield scheme("dynamic int8, embeddings too", what, [*_PRODUCTS, "Gather"])
        yield scheme("dynamic int8", "the matrix products", _PRODUCTS)
        # On an x86 processor without VNNI, sums of products of two 8-bit numbers can saturate.
        what = "the matrix products, with weights of 7 bits,"
        yield scheme("dynamic int8, 7-bit weights", what, _PRODUCTS, reduce_range=True)

    def _dynamically(self, model: Model, op_types: list[str], **options: Any) -> Model | None:
        # The quantiser would mistake ONNX's standard Attention for onnxruntime's operator of that
        # name.
        if any((node.domain, node.op_type) == ("", "Attention") for node in model.operators):
            op_types = [op_type for op_type in op_types if op_type != "Attention"]
        options |= {"per_channel": True, "op_types_to_quantize": op_types}
        made = self.libraries.apply("quantise_dynamically", model, options)
        return made if any(map(is_quantised, made.operators)) else None

    def _fused_and_dynamic(self) -> Candidate:
        def make() -> Model | None:
            model = fuse(self.libraries, self.source)
            return model and self._dynamically(model, _PRODUCTS)

        return Candidate(
            "transformer optimiser, then dynamic int8",
            "fused its layers with onnxruntime's transformer optimiser, and quantised the matrix "
            "products dynamically",
            make,
            "run `onnxruntime.transformers.optimizer` before `quantize_dynamic`",
            is_exact=False,
            starts_anew=True,
        )
