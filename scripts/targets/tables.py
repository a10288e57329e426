"""Regenerates the tables: python -m scripts.targets.tables [--models FOLDER] [TABLE...]"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from onnxdoctor.core.target_names import CPU
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model import schemas
from onnxdoctor.model.dtypes import BY_NAME
from onnxdoctor.model.release_table import Release
from onnxdoctor.targets.coverage import TABLES, Coverage
from onnxdoctor.targets.folding import operations
from onnxdoctor.targets.interface import unfit_ports
from onnxdoctor.targets.operation import Operation, is_static
from onnxdoctor.targets.runtimes import openvino
from onnxdoctor.targets.runtimes.onnxruntime import releases
from onnxdoctor.targets.runtimes.onnxruntime.cpu import CpuProvider
from onnxdoctor.targets.runtimes.onnxruntime.session import DefaultSession
from onnxdoctor.targets.runtimes.onnxruntime_web import FED, RETURNED
from onnxdoctor.targets.target import Remark
from scripts.targets import conversions, corpus, published, refusals, registry
from scripts.targets.case import Case
from scripts.targets.installed import RELEASES, Answer, Installed
from scripts.targets.refusals import Trial
from scripts.targets.writing import Fact, write_table

Barrier = Callable[[Analysis], Iterable[Remark]]
TRIED = "models loaded and run on"


def _each(package: str) -> dict[str, Installed]:
    return {release: Installed(package, release) for release in RELEASES[package]}


@cache
def _nodes(case: Case) -> list[Operation]:
    return operations(case.analysed())


def _trials(build: Installed, cases: Sequence[Case], barred: Barrier) -> Iterator[Trial]:
    """Without the models that it refuses as a whole."""
    for case, answer in zip(cases, build.answers(cases), strict=True):
        if (nodes := _nodes(case)) and not any(barred(nodes[0].analysis)):
            yield Trial(case, nodes, answer)


def _session_refusals(build: Installed, cpu: CpuProvider, cases: Sequence[Case]) -> list[Fact]:
    def barred(analysis: Analysis) -> Iterator[Remark]:
        yield from releases.too_new(analysis.model, Release.parse(build.release), "")
        yield from () if cpu.is_native else unfit_ports(analysis, "", FED, RETURNED, None)

    seen = DefaultSession("", cpu).nodes
    trials = (t._replace(nodes=list(seen(t.nodes))) for t in _trials(build, cases, barred))
    return list(refusals.learn(trials, cpu.obstacle))


def make_onnxruntime(cases: Sequence[Case]) -> None:
    builds, path = _each("onnxruntime"), TABLES / "onnxruntime.json"
    own = {release: registry.own_schemas(build) for release, build in builds.items()}
    write_table(schemas.RUNTIME_SCHEMAS, "the schema registry of the onnxruntime wheel", own)
    source = f"the kernel registry of the onnxruntime wheel, and {TRIED} it"
    facts = {release: list(registry.kernels(build, CPU)) for release, build in builds.items()}
    write_table(path, source, facts)  # what these explain is not to be learnt again
    for release, build in builds.items():
        facts[release] += _session_refusals(build, CpuProvider(Release.parse(release)), cases)
    write_table(path, source, facts)


def make_wasm(cases: Sequence[Case]) -> None:
    builds, path = _each("onnxruntime-web"), TABLES / "wasm.json"
    source = f"{TRIED} onnxruntime-web under Node"
    write_table(path, source, dict.fromkeys(builds, ()))
    cpus = {r: CpuProvider(Release.parse(r), Coverage.named("wasm", None)) for r in builds}
    write_table(path, source, {r: _session_refusals(builds[r], cpus[r], cases) for r in builds})


def make_openvino(cases: Sequence[Case]) -> None:
    facts = {}
    for release, build in _each("openvino").items():
        found = _trials(
            build, cases, lambda analysis: unfit_ports(analysis, "", BY_NAME, BY_NAME, None)
        )
        trials = [trial._replace(nodes=list(openvino.needed(trial.nodes))) for trial in found]
        converts = conversions.measure(build, trials)
        facts[release] = [
            *(Fact("conversions", key, has_one) for key, has_one in converts.items()),
            *refusals.learn(trials, lambda node, has=converts: not has.get(node.key)),
        ]
    write_table(TABLES / "openvino.json", f"{TRIED} OpenVINO's CPU device", facts)


def _placements(build: Installed, cases: Sequence[Case]) -> list[Trial]:
    """Of the models that load, with each that leaves a node to the CPU counted as refused."""
    placed = (t for t in _trials(build, cases, lambda _: ()) if not t.answer.is_refusal)
    return [t._replace(answer=Answer("refused", "")) if t.answer.said else t for t in placed]


def make_qnn(cases: Sequence[Case]) -> None:
    ((release, build),), path = _each("onnxruntime-qnn").items(), TABLES / "qnn.json"
    trials, source = _placements(build, cases), published.notes("qnn")["source"]
    # Of several nodes, the optimiser may have folded or fused any.
    alone = (t.nodes[0] for t in trials if not (t.answer.is_refusal or t.nodes[1:]))
    facts = [*published.noted("qnn")]
    facts += (
        published.kernel(node.key, 1, published.ANY_LATER) for node in alone if not node.is_folded
    )
    write_table(path, source, {release: facts})
    # It takes no dynamic size at all, so such a case says nothing of its node.
    static = (t for t in trials if all(is_static(v) for n in t.nodes for v in n.operands if v))
    facts += refusals.learn(static, Coverage.named("qnn", None).obstacle)
    write_table(path, source, {release: facts})


def make_cuda(cases: Sequence[Case]) -> None:
    builds, path = _each("onnxruntime-gpu"), TABLES / "cuda.json"
    source = "the CUDA provider's kernel registry in the onnxruntime-gpu wheel"
    facts = {r: list(registry.kernels(b, "CUDAExecutionProvider")) for r, b in builds.items()}
    write_table(path, source, facts)
    # The newest is also asked where it puts each node. It says those that it leaves to the CPU.
    newest = max(builds, key=Release.parse)
    learnt = refusals.learn(
        _placements(builds[newest], cases), Coverage.named("cuda", None).obstacle
    )
    # Some kernels cannot be made over stand-ins, so "it never takes this operator" proves nothing.
    facts[newest] += (fact for fact in learnt if fact.content.get("features"))
    write_table(path, source, facts)


def make_published(_: Sequence[Case]) -> None:
    facts = {
        n: {published.notes(n)["release"]: published.noted(n)} for n in ("directml", "tensorrt")
    }
    for name in ("coreml", "nnapi"):
        facts[name] = {r: published.mobile(name, b) for r, b in _each("onnxruntime").items()}
    for name in ("webgpu", "webgl"):
        facts[name] = {r: published.browser(name, b) for r, b in _each("onnxruntime-web").items()}
    for name, found in facts.items():
        write_table(TABLES / f"{name}.json", published.notes(name)["source"], found)


MAKERS = {
    "onnxruntime": make_onnxruntime,
    "wasm": make_wasm,
    "openvino": make_openvino,
    "cuda": make_cuda,
    "qnn": make_qnn,
    "published": make_published,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(MAKERS)}")
    parser.add_argument("--models", type=Path, help="exported models, to try as well")
    given = parser.parse_args()
    cases = corpus.for_tables(given.models)
    for name in given.tables or MAKERS:
        print(name, flush=True)
        MAKERS[name](cases)


if __name__ == "__main__":
    main()
