"""What onnxruntime's CPU provider makes of a node, in one release."""

from __future__ import annotations

from onnxdoctor.model import schemas
from onnxdoctor.model.release_table import Release
from onnxdoctor.model.schemas import Schema
from onnxdoctor.support.wording import plural, quoted
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.kernels import missing_kernel
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation

OLDEST_OPSET = 7
CASTS_FROM = 6  # before this opset, the Cast that it inserts is malformed
MAX_EXPANSIONS = 6  # function bodies within one another


class CpuProvider:
    def __init__(self, release: Release, refusals: Coverage | None = None) -> None:
        """Another build of the same kernels, such as the browser's, has `refusals` of its own."""
        self.coverage = Coverage.named("onnxruntime", release)
        self._refusals, self.is_native = refusals or self.coverage, refusals is None

    def schema(self, node: Operation) -> Schema | None:
        release = self.coverage.release
        return node.standard or schemas.runtime(node.domain, node.name, node.opset, release)

    def unknown(self, node: Operation) -> Obstacle | None:
        """What keeps a node from loading on any provider. Contrib operators grow by release."""
        if node.standard:
            return None
        if (schema := self.schema(node)) is None:
            remedy = "export it unfused" if node.schema else "name its library with --custom-ops"
            return Obstacle(f"does not know {node.name}", remedy)
        newer = (node.schema or schema).attributes.keys() - schema.attributes.keys()
        if extra := sorted(newer & node.given.keys()):
            return Obstacle(f"does not know {quoted(extra)} on {node.name}", "leave it out")
        for noun, names, counts in (
            ("input", node.node.inputs, schema.input_counts),
            ("output", node.node.outputs, schema.output_counts),
        ):
            if len(names) > counts[-1]:
                most = plural(counts[-1], noun)
                message = f"takes {most} at most on {node.name}, and the node has {len(names)}"
                return Obstacle(message, f"leave out the later {noun}s, even those that are empty")
        return None

    def obstacle(self, node: Operation) -> Obstacle | None:
        found = self.unknown(node) or self._unimplemented(node, 0)
        return found or _missing_locale(node) or self._refusals.refusal(node)

    def missing_kernel(self, node: Operation) -> Obstacle | None:
        kernels, schema = self.coverage.kernels(node), self.schema(node)
        slots = node.slots_in(schema) if schema and schema is not node.schema else node.slots
        found = missing_kernel(kernels, node, slots)
        # It casts float16 inputs to float32 where only that has a kernel, and the results back.
        is_half = any(slot.type == "float16" and slot.position is not None for slot in slots)
        if found and is_half and node.node.graph.opsets.get("", CASTS_FROM) >= CASTS_FROM:
            wide = [s._replace(type="float32") if s.type == "float16" else s for s in slots]
            return missing_kernel(kernels, node, wide) and found
        return found

    def _unimplemented(self, node: Operation, depth: int) -> Obstacle | None:
        found = self.missing_kernel(node)
        if found and not node.domain and node.opset < OLDEST_OPSET:
            return Obstacle(
                f"supports opset {OLDEST_OPSET} and later, and has no {node.name} before that",
                "upgrade the model with `onnx.version_converter`",
            )
        if not found or depth == MAX_EXPANSIONS or (body := expansion(node)) is None:
            return found
        for inner in body:
            if found := self._unimplemented(inner, depth + 1):
                within = "" if depth else f", which {node.name} expands into"
                return Obstacle(found.message + within, found.help)
        return None


def expansion(node: Operation) -> list[Operation] | None:
    """onnxruntime drops a fixed body once any operator in it has a newer version."""
    schema = node.standard
    if schema is None:
        return None
    if not schema.native.has_context_dependent_function:
        function = schema.function(node.node.proto, [], node.opset)
        if function is None:
            return None
        written = max(v for v in schema.native.function_opset_versions if v <= node.opset)
        for key in {(inner.domain, inner.op_type) for inner in function.node}:
            if schemas.standard(*key, written) is not schemas.standard(*key, node.opset):
                return None
    return node.expansion


def _missing_locale(node: Operation) -> Obstacle | None:
    if node.key != "StringNormalizer" or node.setting("locale") in ("C", "POSIX"):
        return None
    if node.setting("case_change_action") == "NONE" and node.setting("is_case_sensitive"):
        return None
    return Obstacle(
        f"needs the locale {node.setting('locale') or 'en_US.UTF-8'} for StringNormalizer",
        "set `locale` to C, which changes the case of ASCII letters only",
        basis="this depends on the machine: slim containers and iOS lack such locales",
    )
