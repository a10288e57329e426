"""Each rule reports one concern of the targets."""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Operand, Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.faults import evidence
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern, Remark


def findings(subject: Subject, concern: Concern, rule: Rule) -> Iterator[Finding]:
    for target in {target.label: target for target in subject.targets}.values():
        for remark in target.remarks(subject.analysis, concern):
            yield Finding(
                rule,
                remark.message,
                remark.help,
                remark.visit.node if remark.visit else None,
                remark.value,
                (Related(remark.basis),) if remark.basis else (),
                _operands(subject, remark),
                detail=remark.stamp,
                target=target.label,
                unchecked=remark.unchecked,
            )


def _operands(subject: Subject, remark: Remark) -> tuple[Operand, ...]:
    # Fall-backs come by the hundred, so they show their inputs only if one is at fault.
    is_plain = remark.concern is Concern.FALLBACK and remark.marked is None
    if (visit := remark.visit) is None or remark.unchecked or is_plain:
        return ()
    marks = None if remark.marked is None else {remark.marked: ()}
    return evidence(schemas.of(visit.node), visit.operands, subject.analysis.knowledge, marks)
