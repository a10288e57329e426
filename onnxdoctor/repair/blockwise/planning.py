"""Chooses the bits and the block size of each matrix, for the most accuracy within a file size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from onnxdoctor.model import constants, dtypes, tensors, writer
from onnxdoctor.model.arrays import CHUNK, Array, chunks, dtype_of, to_array, widened
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.repair.blockwise.calibration import Calibration
from onnxdoctor.repair.blockwise.matrices import Matrix, matrices_of
from onnxdoctor.repair.blockwise.quantiser import Scheme, quantise, stored_bytes
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.support.wording import plural, series

# The block sizes to try; smaller ones are more accurate and store more scales.
BLOCKS = (128, 64, 32)
OVERHEAD = 1024  # bytes for the names and the alignment of one matrix's new tensors
SAMPLED = 64  # about how many columns a scheme's rounding error is estimated from
# Without `--max-size`, the model grows in steps until it meets the gate. Each step is this share of
# the way from its current size to its size with 8 bits everywhere.
GROWTH = (0.125, 0.25, 0.5, 1)
IN_INTEGERS = 4  # the `accuracy_level` without which onnxruntime has no fast kernel for 8 bits
LEAST_TABLE = 1 << 16  # the fewest elements for which an embedding table is stored in float16
MAX_HALF = 65504  # the largest float16


def requantised_models(
    workspace: Workspace, model: Model, source: Model, reference: Reference, max_size: int | None
) -> Generator[tuple[Model, RepairStep], None, None]:
    """Yields models whose MatMulNBits weights are quantised again.

    With `max_size`, there is one: the most accurate that was found within that size. Without it,
    the first keeps each matrix's bits and block size, and each later one is larger.
    """
    workspace.progress("matching the quantised matrices with the reference's")
    if not (matrices := matrices_of(model, source)):
        return
    plan = _Plan(workspace, model, matrices, Calibration(workspace, source, reference, matrices))
    if max_size is None:
        own = [matrix.scheme for matrix in matrices]
        yield plan.carried_out(own, [])
        least, most = plan.size(own), plan.size(plan.finest)
        for share in GROWTH if most > least else ():
            yield plan.carried_out(plan.within(least + share * (most - least), own), [])
        return
    # To make room, embedding tables go to float16 first: that loses far less accuracy than leaving
    # a matrix in 4 bits.
    tables = [] if plan.size(plan.finest) <= max_size else [*_tables(model)]
    saved = sum(tensors.needed_entries(table) // 2 - OVERHEAD for _, table in tables)
    yield plan.carried_out(plan.within(max_size + saved), tables)


def _tables(model: Model) -> Iterator[tuple[list[Node], pb.TensorProto]]:
    """Yields each large float32 table that fits float16 and only Gather reads, with its readers."""
    readers: dict[tuple[object, str], list[tuple[Node, int]]] = {}
    for node in model.nodes:
        for at, name in enumerate(node.inputs):
            readers.setdefault((node.graph.resolve(name), name), []).append((node, at))
    for (_, name), uses in readers.items():
        table = constants.named(uses[0][0].graph, name)
        is_large = (
            table and table.data_type == table.FLOAT and tensors.element_count(table) >= LEAST_TABLE
        )
        if (
            table
            and is_large
            and name not in model.main.inputs
            and {(n.op_type, at) for n, at in uses} == {("Gather", 0)}
        ):
            with suppress(ValueError):  # `check` reports faulty data
                if all(np.abs(part).max() < MAX_HALF for part in chunks(to_array(table, model))):
                    yield [node for node, _ in uses], table


class _Plan:
    def __init__(
        self, workspace: Workspace, model: Model, matrices: list[Matrix], calibration: Calibration
    ) -> None:
        self._workspace, self._model = workspace, model
        self._matrices, self._calibration = matrices, calibration
        self._ladders = [_ladder(matrix) for matrix in matrices]
        self.finest = [ladder[-1] for ladder in self._ladders]
        self._rest = writer.stored_size(model) - sum(matrix.size for matrix in matrices)
        self._made: dict[tuple[int, Scheme], list[pb.TensorProto]] = {}

    def size(self, schemes: Sequence[Scheme]) -> int:
        return self._rest + sum(map(_bytes, self._matrices, schemes))

    def within(self, size: float, start: Sequence[Scheme] | None = None) -> list[Scheme]:
        """Chooses a scheme for each matrix, so that the model fits into `size` bytes.

        The upgrade that removes most harm per byte is taken first, until no more fit.
        """
        chosen = [*(start or (ladder[0] for ladder in self._ladders))]
        if self.size(self.finest) <= size:
            return self.finest
        room = size - self.size(chosen)
        while steps := [step for step in self._steps(chosen) if step[1] <= room]:
            _, growth, number, scheme = max(steps)
            chosen[number], room = scheme, room - growth
        return chosen

    def _steps(self, chosen: Sequence[Scheme]) -> Iterator[tuple[float, int, int, Scheme]]:
        """Yields each possible upgrade: harm removed per byte, bytes added, matrix and scheme."""
        for number, (matrix, now) in enumerate(zip(self._matrices, chosen, strict=True)):
            for scheme in self._ladders[number]:
                if (growth := _bytes(matrix, scheme) - _bytes(matrix, now)) > 0:
                    harms = self._harms[number]
                    yield (harms[now] - harms[scheme]) / growth, growth, number, scheme

    @cached_property
    def _harms(self) -> list[dict[Scheme, float]]:
        """The estimated harm of each matrix in each scheme.

        Only the current scheme is measured. The others are scaled by their squared rounding error.
        """
        found = []
        for matrix, ladder, harm in zip(
            self._matrices, self._ladders, self._calibration.harms, strict=True
        ):
            some = widened(matrix.weight[:, :: matrix.weight.shape[1] // SAMPLED + 1])
            errors = {
                s: float(np.square(quantise(some, s).restored() - some).sum()) for s in ladder
            }
            found.append({s: harm * errors[s] / (errors[matrix.scheme] or 1) for s in ladder})
        return found

    def carried_out(
        self, schemes: Sequence[Scheme], tables: Sequence[tuple[list[Node], pb.TensorProto]]
    ) -> tuple[Model, RepairStep]:
        """Builds the model with these schemes, and with `tables` stored in float16."""
        draft = Draft(self._model)
        for number, (matrix, scheme) in enumerate(zip(self._matrices, schemes, strict=True)):
            self._workspace.progress(f"quantising anew: matrix {number + 1:,} of {len(schemes):,}")
            self._workspace.require_time()
            stem = matrix.nodes[0].inputs[1]
            roles = zip(
                ("levels", "scales", "zero_points"), self._tensors(number, scheme), strict=True
            )
            names = [_added(draft, f"{stem}_{role}", tensor) for role, tensor in roles]
            for proto in map(draft.node, matrix.nodes):
                proto.input[1:4] = names
                set_attribute(proto, "bits", scheme.bits)
                set_attribute(proto, "block_size", scheme.block)
                if scheme.bits > matrix.scheme.bits:
                    set_attribute(proto, "accuracy_level", IN_INTEGERS)
        for readers, table in tables:
            half = _added(
                draft,
                f"{table.name}_float16",
                self._stored(to_array(table, self._model), "float16"),
            )
            for node in readers:
                new = draft.instead_of(node)
                rows = new.op("Gather", half, node.inputs[1], axis=node.setting("axis", 0))
                new.cast(rows, "float32", into=node.outputs[0])
        return draft.done(), self._step(schemes, len(tables))

    def _tensors(self, number: int, scheme: Scheme) -> list[pb.TensorProto]:
        if (number, scheme) not in self._made:
            matrix = self._matrices[number]
            inputs = self._calibration.inputs_of(matrix) if scheme.bits < 8 else None
            levels, scales, zeros = quantise(
                matrix.weight, scheme, inputs, matrix.scale_type
            ).packed()
            made = [
                self._stored(levels),
                self._stored(scales, matrix.scale_type),
                self._stored(zeros),
            ]
            self._made[number, scheme] = made
        return self._made[number, scheme]

    def _stored(self, array: Array, dtype: str | None = None) -> pb.TensorProto:
        kind, flat = dtype or dtype_of(array), array.reshape(-1)
        parts = (flat[at : at + CHUNK].astype(kind).tobytes() for at in range(0, flat.size, CHUNK))
        return self._workspace.store.add(kind, array.shape, parts)

    def _step(self, schemes: Sequence[Scheme], tables: int) -> RepairStep:
        counts = Counter(schemes).most_common()
        kinds = series(
            f"{count:,} in {bits} bits with blocks of {block}" for (bits, block), count in counts
        )
        matrices = plural(len(schemes), "matrix", "matrices")
        change = f"quantised {matrices} anew, with zero points: {kinds}"
        notes = []
        if any(scheme.bits < 8 for scheme in schemes):
            notes.append(
                "rounding to 4 bits is compensated on the samples' activations, as in GPTQ"
            )
        if any(
            new.bits > matrix.scheme.bits
            for new, matrix in zip(schemes, self._matrices, strict=True)
        ):
            notes.append("MatMulNBits in 8 bits needs onnxruntime 1.22 or later")
        if tables:
            change += f"; stored {plural(tables, 'table')} of embeddings in float16"
        return RepairStep("quantization", change, "", None, notes=tuple(notes))


def _ladder(matrix: Matrix) -> list[Scheme]:
    """Returns the schemes that a matrix can take, from the smallest to the most accurate."""
    own, rows = matrix.scheme, len(matrix.weight)
    blocks = {own.block, *(block for block in BLOCKS if rows % block == 0)}
    return [*(Scheme(4, block) for block in sorted(blocks, reverse=True)), Scheme(8, own.block)]


def _bytes(matrix: Matrix, scheme: Scheme) -> int:
    rows, columns = matrix.weight.shape
    return (
        stored_bytes(rows, columns, scheme, dtypes.BY_NAME[matrix.scale_type].bits // 8) + OVERHEAD
    )


def _added(draft: Draft, wanted: str, tensor: pb.TensorProto) -> str:
    """Adds an initializer to the main graph, where subgraphs can share it. Returns its name."""
    stored = draft.model.proto.graph.initializer.add()
    stored.CopyFrom(tensor)
    stored.name = draft.name(wanted)
    return stored.name
