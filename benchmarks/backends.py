"""What a fetched backend adds to a command. Usage: backends.py MODEL"""

import sys
from pathlib import Path

from harness import DOCTOR, race

BACKENDS = ("onnxruntime==1.17", "onnxruntime-web")

model = Path(sys.argv[1]).absolute()
twice = ["--optimization", "extended", "--optimization", "all"]
usual = {"run": [DOCTOR, "run", model], "diff": [DOCTOR, "diff", model, *twice]}
print("| Command | Backend | Time | Added |\n|---|---|---|---|")
for command, plain in usual.items():
    first = ["--backend", "onnxruntime"] if command == "diff" else []
    others = {name: [DOCTOR, command, model, *first, "--backend", name] for name in BACKENDS}
    costs = race({"onnxruntime": plain, **others})
    for name, cost in costs.items():
        added = cost.seconds - costs["onnxruntime"].seconds
        print(f"| {command} | {name} | {cost.seconds:.2f} s | {added:+.2f} s |")
