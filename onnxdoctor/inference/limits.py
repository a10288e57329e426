"""Explains a failure at certain sizes by the limit that the model has at any."""

from collections.abc import Mapping
from dataclasses import replace

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.blame import holder_of
from onnxdoctor.inference.rules.shapes.index_range import INDEX_RANGE
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import series
from onnxdoctor.symbolic.summary import summarise


def beyond_limit(finding: Finding, general: Analysis, sizes: Mapping[str, int]) -> Finding:
    """`general` is the analysis with no size pinned. A finding that it does not explain stays."""
    broken = [
        need
        for need in general.needs
        if need.cause is finding.at
        and all(symbol.name in sizes for symbol in need.condition.symbols)
        and not need.condition.holds(sizes)
    ]
    if not broken:
        return finding
    names = {symbol.name for need in broken for symbol in need.condition.symbols}
    limit = series(text for text, _ in summarise(broken))
    notes = [Related(f"the model needs {limit}")] if limit else []
    cure = f"give inputs with {limit}" if limit else finding.help
    if holder := holder_of(general.proven.visit(broken[0].cause), names):
        place = holder.node.location(holder.constant.name)
        notes.append(Related(f"that comes from {holder.what}, in {holder.node.label}", place))
        cure = (
            "split the input, or export the model with a longer table"
            if holder.is_table or finding.rule is INDEX_RANGE
            else f"{cure}, or export the model with that size read from a tensor's shape"
        )
    return replace(finding, notes=(*finding.notes, *notes), help=cure)
