"""Chooses the bits and the block of each matrix, so that a size buys the most accuracy."""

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

BLOCKS = (128, 64, 32)
OVERHEAD = 1024  # bytes for the names and the alignment of one matrix's new tensors
SAMPLED = 64  # columns from which a scheme's rounding error is estimated
# Without a size, these shares of the way to 8 bits everywhere are tried in turn.
GROWTH = (0.125, 0.25, 0.5, 1)
IN_INTEGERS = 4  # the `accuracy_level` without which onnxruntime has no quick kernel for 8 bits
LEAST_TABLE = 1 << 16  # elements of a table that is worth storing in float16
MAX_HALF = 65504


def requantised_models(
    workspace: Workspace, model: Model, source: Model, reference: Reference, max_size: int | None
) -> Generator[tuple[Model, RepairStep], None, None]:
    """The most accurate one within `max_size`; or without that, each larger than the last."""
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
    # Float16 takes far less from a table than 4 bits take from a matrix, so that comes first.
    tables = [] if plan.size(plan.finest) <= max_size else [*_tables(model)]
    saved = sum(tensors.needed_entries(table) // 2 - OVERHEAD for _, table in tables)
    yield plan.carried_out(plan.within(max_size + saved), tables)


def _tables(model: Model) -> Iterator[tuple[list[Node], pb.TensorProto]]:
    """Those in float32 that only Gather reads, each with its readers."""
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
        """The step that takes away most harm for its bytes comes first, until none fits."""
        chosen = [*(start or (ladder[0] for ladder in self._ladders))]
        if self.size(self.finest) <= size:
            return self.finest
        room = size - self.size(chosen)
        while steps := [step for step in self._steps(chosen) if step[1] <= room]:
            _, growth, number, scheme = max(steps)
            chosen[number], room = scheme, room - growth
        return chosen

    def _steps(self, chosen: Sequence[Scheme]) -> Iterator[tuple[float, int, int, Scheme]]:
        """Each with its worth, its bytes and its matrix's number."""
        for number, (matrix, now) in enumerate(zip(self._matrices, chosen, strict=True)):
            for scheme in self._ladders[number]:
                if (growth := _bytes(matrix, scheme) - _bytes(matrix, now)) > 0:
                    harms = self._harms[number]
                    yield (harms[now] - harms[scheme]) / growth, growth, number, scheme

    @cached_property
    def _harms(self) -> list[dict[Scheme, float]]:
        """Measured for a matrix's present scheme, and scaled by the rounding error for others."""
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
    """From the smallest to the most exact."""
    own, rows = matrix.scheme, len(matrix.weight)
    blocks = {own.block, *(block for block in BLOCKS if rows % block == 0)}
    return [*(Scheme(4, block) for block in sorted(blocks, reverse=True)), Scheme(8, own.block)]


def _bytes(matrix: Matrix, scheme: Scheme) -> int:
    rows, columns = matrix.weight.shape
    return (
        stored_bytes(rows, columns, scheme, dtypes.BY_NAME[matrix.scale_type].bits // 8) + OVERHEAD
    )


def _added(draft: Draft, wanted: str, tensor: pb.TensorProto) -> str:
    """In the main graph, where the branches of an If can share it."""
    stored = draft.model.proto.graph.initializer.add()
    stored.CopyFrom(tensor)
    stored.name = draft.name(wanted)
    return stored.name
