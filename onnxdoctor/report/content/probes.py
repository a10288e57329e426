"""What came of the probes, for `run` and `repair`."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.core.sections import Section, Sentence, Table, Tone, badge, code, essential, section
from onnxdoctor.examination.outcomes import ProbeResult, ProbeState
from onnxdoctor.support.wording import series

_TONES = {
    ProbeState.FAILED: Tone.WARNING,
    ProbeState.NOT_CHECKED: Tone.INFO,
    ProbeState.HELD: Tone.GOOD,
}


def in_a_sentence(probes: Sequence[ProbeResult]) -> Sentence:
    names = {state: [probe.name for probe in probes if probe.state is state] for state in _TONES}
    said = "; ".join(f"{series(names[state])} {state}" for state in _TONES if names[state])
    return essential("probes", said or "none applies")


def table(probes: Sequence[ProbeResult]) -> Section:
    rows = [(code(n), badge(state, _TONES.get(state, Tone.PLAIN)), why) for n, state, why in probes]
    return section("Probes", Table(("probe", "result", "detail"), rows, limit=None))
