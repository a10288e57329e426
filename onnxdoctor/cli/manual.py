"""What `--help` and the man pages say, beyond each option's own line."""

from __future__ import annotations

from typing import NamedTuple

# By the option's long name. One that is not listed is the command's own, and comes first.
GROUPS = {
    "Rules": "--select --extend-select --ignore --no-probes",
    "Repair": "--fix --unsafe-fixes --diff",
    "Inputs": "--inputs --input --samples --seed",
    "Runtime": "--backend --provider --optimization --threads --precision",
    "Comparison": "--expect --rtol --atol --min-cosine --min-top1 --max-error",
    "Model": "--dim --input-shape --ignore-declared --custom-ops",
    "Gate": "--fail-on --exit-zero --baseline --write-baseline",
    "Files": "--files-from --exclude --force-exclude --shard --tracked",
    "Execution": "--jobs --timeout --memory-limit --scheduler --no-cache --cache-dir",
    "Report": "--output-format --output-file",
    "General": "--config --isolated --version --help",
}


class Example(NamedTuple):
    purpose: str
    arguments: str


# `--help` shows the first two; the man page shows all. The program's own are under "".
EXAMPLES = {
    "": [
        Example("Find every fault in a model", "check model.onnx"),
        Example("See the options of a command", "check --help"),
        Example("Show the type and shape of each value", "infer model.onnx"),
        Example("Run every model in a folder", "run models/"),
    ],
    "check": [
        Example("Check a folder, and repair what is safe to repair", "check models/ --fix"),
        Example("Fail only on new findings", "check models/ --baseline baseline.json"),
        Example("Record today's findings", "check models/ --write-baseline baseline.json"),
        Example(
            "Ask if it loads in an older runtime", "check model.onnx --target onnxruntime==1.18"
        ),
        Example(
            "Report to GitHub code scanning",
            "check models/ --output-format sarif --output-file models.sarif",
        ),
    ],
    "infer": [
        Example("Show the shapes for one batch size", "infer model.onnx --dim batch=8"),
        Example("Show how a value came by its shape", "infer model.onnx --why logits"),
        Example("Count its parameters, work and memory", "infer model.onnx --cost --dim batch=1"),
        Example("Save the model with every type filled in", "infer model.onnx -o typed.onnx"),
    ],
    "run": [
        Example("Run on generated inputs", "run model.onnx"),
        Example("Compare with known outputs", "run model.onnx --inputs in.npz --expect out.npz"),
        Example(
            "Run a zoo, and keep each result as it comes",
            "run models/ --timeout 60 --output-format jsonl --output-file run.jsonl",
        ),
    ],
    "diff": [
        Example("Compare two models, and their results", "diff old.onnx new.onnx --run"),
        Example(
            "Compare two backends on one model",
            "diff model.onnx --backend onnxruntime --backend reference",
        ),
    ],
    "reduce": [
        Example("Shrink a faulty model for a bug report", "reduce broken.onnx -o small.onnx"),
        Example(
            "Keep what makes your own tool fail",
            'reduce model.onnx -o small.onnx --test "convert {model}"',
        ),
    ],
    "repair": [
        Example("Cure what the export got wrong", "repair model.onnx -o cured.onnx"),
        Example(
            "Convert to mixed precision",
            "repair model.onnx -o half.onnx --precision float16",
        ),
        Example(
            "Give a quantised model back its accuracy",
            "repair int8.onnx -o out.onnx --reference model.onnx --min-top1 0.95",
        ),
        Example(
            "Make it load in an older runtime",
            "repair model.onnx -o old.onnx --target onnxruntime==1.16",
        ),
    ],
    "explain": [
        Example("Read about one rule", "explain transpose-perm"),
        Example("List the rules of a family", "explain shapes"),
    ],
}

_FINDINGS = (
    "There are findings at or above the gate. A file that is no model, a crash and a time-out "
    "are findings."
)
_CANNOT_DO = (
    "The job could not be done: wrong usage, a path that does not exist, no model found, bad "
    "configuration, or a bug in onnxdoctor."
)
_OUTCOMES = {
    "diff": {
        0: "Nothing differs at the levels of --fail-on.",
        1: "Something differs there, or a model has an error.",
    },
    "reduce": {0: "The smaller model was written.", 1: "None was written; the report says why."},
    "repair": {
        0: "The model was cured and verified, or needed nothing, and was written.",
        1: "A fault is left, or the gate is not met. Nothing was written, but with --best-effort.",
    },
    "explain": {0: "The page or the list was printed."},
}


def exit_statuses(command: str) -> dict[int, str]:
    outcomes = _OUTCOMES.get(command, {0: "Nothing was found at or above the gate.", 1: _FINDINGS})
    return outcomes | {2: _CANNOT_DO, 130: "It was interrupted."}


_PATHS = (
    "A PATH is a file, a folder, or - for standard input. A folder is searched for .onnx and "
    ".onnxtxt files; a file that is named is read whatever its extension. A model that crashes "
    "or passes a limit costs that one model, and the batch goes on."
)
_STREAMS = "Results go to standard output, and progress to standard error."


def notes(command: str) -> list[str]:
    return [_PATHS, _STREAMS] if command in ("", "check", "infer", "run") else []


SURROUNDINGS = {
    "ENVIRONMENT": {
        "ONNXDOCTOR_CACHE_DIR": "Where check keeps its cache, unless --cache-dir is given.",
        "GITHUB_WORKSPACE, CI_PROJECT_DIR": "What the paths in reports for CI are relative to.",
        "NO_COLOR": "If set, the report has no colour.",
    },
    "FILES": {
        ".onnxdoctor.toml, onnxdoctor.toml, pyproject.toml": (
            "The configuration. Each model takes the nearest one above it."
        ),
        "$XDG_CACHE_HOME/onnxdoctor": (
            "The cache, or its like on macOS and Windows. It can be deleted at any time."
        ),
    },
}
