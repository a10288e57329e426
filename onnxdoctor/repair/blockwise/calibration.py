"""Records the activations that each weight matrix multiplies, and the harm of rounding it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from onnxdoctor.comparison.harm import RUINED, harm
from onnxdoctor.model.arrays import Array, dtype_of, widened
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.repair.blockwise.matrices import Matrix
from onnxdoctor.repair.blockwise.quantiser import quantise
from onnxdoctor.repair.reference import NoTruthError, Reference
from onnxdoctor.repair.workspace import Workspace, fitted
from onnxdoctor.rewrite.disturb import disturbed
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.stepping.opening import opened

MAX_ROWS = 8192  # the most rows kept of one activation; each sample gives an equal share
# The budget for measuring harms; if one run for each matrix would take longer, matrices are
# measured in groups.
SECONDS = 60


class Calibration:
    """Runs the reference on the searched samples.

    The activations are kept on disk, so that memory does not grow with the model's depth.
    """

    def __init__(
        self, workspace: Workspace, source: Model, reference: Reference, matrices: Sequence[Matrix]
    ) -> None:
        self._workspace, self._reference, self._matrices = workspace, reference, matrices
        feeds = [fitted(reference.samples[n].feeds, source) for n in reference.samples.searched]
        self._backend = workspace.backend.tuned(optimization="none")
        flat = opened(Execution(source, self._backend, feeds[0], workspace.require_time()), feeds)
        self._model, self._feeds = flat.model, [feeds[n] for n in flat.taken]
        self._twins: dict[Node, list[Node]] = {}  # each node's copies in the flattened model
        for node in flat.model.main.nodes:
            self._twins.setdefault(flat.origins.get(node, node), []).append(node)

    def _products(self, matrix: Matrix) -> list[Node]:
        return [twin for product in matrix.products for twin in self._twins.get(product, ())]

    @cached_property
    def _files(self) -> dict[str, str]:
        """Records the activations, and maps each one's name to the stem of its files.

        Raises NoTruthError.
        """
        names = [*dict.fromkeys(n.inputs[0] for m in self._matrices for n in self._products(m))]
        files = {
            name: str(self._workspace.folder / f"rows-{id(self)}-{n}")
            for n, name in enumerate(names)
        }
        with self._workspace.runner(self._model, self._backend) as runner:
            for number, feeds in enumerate(self._feeds if names else ()):
                self._workspace.progress(
                    f"recording the activations: sample {number + 1} of {len(self._feeds)}"
                )
                outcome = runner.run(feeds, [name for name in names if name not in feeds] or None)
                if outcome.failure:
                    self._workspace.require_time()
                    raise NoTruthError(f"the reference does not run: {outcome.failure.message}")
                for name in names:
                    value = np.asarray({**feeds, **outcome.values}[name])
                    rows = value.reshape(-1, value.shape[-1])
                    np.save(
                        f"{files[name]}-{number}",
                        rows[:: len(rows) * len(self._feeds) // MAX_ROWS + 1],
                    )
                    if not number:
                        np.save(files[name], value)
        return files

    def inputs_of(self, matrix: Matrix) -> Array | None:
        """Returns the rows of activations that a matrix is multiplied with.

        Returns None if no sample reaches the matrix, or if the activations are not finite.
        """
        stems = {self._files[node.inputs[0]] for node in self._products(matrix)}
        rows = [
            np.load(f"{stem}-{n}.npy") for stem in sorted(stems) for n in range(len(self._feeds))
        ]
        found = widened(np.concatenate(rows)).astype(np.float32) if rows else np.zeros(0)
        return found if found.size and np.isfinite(found).all() else None

    @cached_property
    def harms(self) -> list[float]:
        """For each matrix, the harm to the first sample's outputs of its current rounding alone."""
        first = {
            n.outputs[0]: f"{self._files[n.inputs[0]]}.npy"
            for m in self._matrices
            for n in self._products(m)
        }
        types = {name: dtype_of(np.load(file, mmap_mode="r")) for name, file in first.items()}
        model, inputs = disturbed(self._model, types)
        feeds = {
            **self._feeds[0],
            **{inputs[name]: np.zeros((), kind) for name, kind in types.items()},
        }
        judged, found = self._reference.answer_policies, list[float]()
        with self._workspace.runner(model, self._backend) as runner:
            expected = runner.run(feeds, [*judged])
            size = int(len(self._matrices) * expected.seconds / SECONDS) + 1
            for start in range(0, len(self._matrices), size):
                self._workspace.progress(
                    f"measuring what each matrix costs: {start:,} of {len(self._matrices):,}"
                )
                self._workspace.require_time()
                errors, group = {}, self._matrices[start : start + size]
                for matrix in group:
                    gap = quantise(matrix.weight, matrix.scheme).restored() - widened(matrix.weight)
                    for name in (node.outputs[0] for node in self._products(matrix)):
                        errors[inputs[name]] = (widened(np.load(first[name])) @ gap).astype(
                            types[name]
                        )
                actual = runner.run(feeds | errors, [*judged]).values
                harms = (
                    harm(actual[n], expected.values[n], rules, by_choices=True)
                    for n, rules in judged.items()
                )
                found += [
                    (sum(harms) if actual and expected.values else RUINED) / len(group)
                ] * len(group)
        return found
