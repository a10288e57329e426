"""`check` on an export's folder beside `check` on its files. Usage: folders.py FOLDER..."""

import sys
from pathlib import Path

from harness import DOCTOR, race

for folder in (Path(name).absolute() for name in sys.argv[1:]):
    files = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    check = [DOCTOR, "check", "--no-cache"]
    costs = race({"folder": [*check, folder], "files": [*check, *files]}, rounds=9)
    ratio = costs["folder"].seconds / costs["files"].seconds
    print(f"{folder.name}: {costs['folder']} against {costs['files']}: {ratio:.2f}")
