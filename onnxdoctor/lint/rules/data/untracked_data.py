"""Git does not track a model's external data, so every other clone gets a model without weights.

It is looked for with `--tracked`, which the pre-commit hook passes. A file that DVC keeps, with a
`.dvc` file beside it, counts as tracked.

## How to mend it

`git add` the data file, with Git LFS if it is large. If `.gitignore` has a pattern for it, such as
`*.data`, add it with `--force`. If the clones fetch it some other way, ignore this rule.
"""

import os
from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.rules.operators.not_checked import NOT_CHECKED
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.tensors import data_locations


def check(subject: Subject) -> Iterator[Finding]:
    files = subject.model.data_files if subject.external_tensors else None
    if files is None:
        return
    present = [n for n in data_locations(subject.model) if os.path.isfile(files.folder / n)]  # noqa: PTH113
    for location in present:
        path = os.path.normpath(files.folder / location)
        tracked = _git("--literal-pathspecs", "ls-files", "--", path, f"{path}.dvc")
        if tracked is None:
            message = "not checked whether git tracks the external data: git cannot be asked here"
            yield Finding(NOT_CHECKED, message, unchecked="what git tracks")
            return
        if not tracked:
            is_ignored = bool(_git("check-ignore", "--", path))
            command = "git add --force" if is_ignored else "git add"
            yield Finding(
                UNTRACKED_DATA,
                f"git {'ignores' if is_ignored else 'does not track'} the data file `{location}`",
                f"`{command}` it, or no other clone can load the model",
                value=location,
            )


def _git(*words: str) -> bytes | None:
    """None where git is absent, or the file is outside the working directory's repository."""
    import subprocess

    try:
        done = subprocess.run(["git", *words], capture_output=True, check=False)
    except OSError:
        return None
    return done.stdout if done.returncode in (0, 1) else None


UNTRACKED_DATA = Rule(__name__, ERROR, check=check, needs="tracked")
