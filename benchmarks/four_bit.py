"""`repair` of a 4-bit language model beside onnxruntime's own quantisers.

Usage: four_bit.py FOLDER, where FOLDER is an export by Optimum with a float `model.onnx`.
onnxruntime's HQQ needs PyTorch, so run it in `.venv/torch`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

from harness import DOCTOR, once

PROSE = [" ".join(text.split()[:45]) for _, text in sorted(topics.items()) if len(text) > 1500]
SEEN, UNSEEN = PROSE[:16], PROSE[16:32]
PEERS = ("RTN, symmetric", "RTN, with zero points", "HQQ", "GPTQ")


def quantise(method, folder, out):
    """In blocks of 32, in a process of its own."""
    import numpy as np
    import onnx
    from onnxruntime.quantization import matmul_nbits_quantizer as nbits
    from tokenizers import Tokenizer

    model = onnx.load(folder / "model.onnx")

    def feeds(line):
        ids = np.array([Tokenizer.from_file(str(folder / "tokenizer.json")).encode(line).ids])
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        known["position_ids"] = np.arange(ids.size)[None]
        sizes = {
            i.name: [d.dim_value for d in i.type.tensor_type.shape.dim] for i in model.graph.input
        }
        return {n: known[n] if n in known else np.zeros((1, *s[1:]), "f") for n, s in sizes.items()}

    config = {
        "HQQ": lambda: nbits.HQQWeightOnlyQuantConfig(block_size=32),
        "GPTQ": lambda: nbits.GPTQWeightOnlyQuantConfig([*map(feeds, SEEN)], block_size=32),
    }.get(method, lambda: None)()
    source = str(folder / "model.onnx") if method == "GPTQ" else model
    quantiser = nbits.MatMulNBitsQuantizer(
        source, block_size=32, is_symmetric=method == PEERS[0], algo_config=config
    )
    quantiser.process()
    onnx.save(quantiser.model.model, out)


def row(name, folder, model, unseen, cost):
    command = [DOCTOR, "diff", folder / "model.onnx", model, "--run", "--samples", unseen]
    command += ["--no-blame", "--output-format", "json"]
    done = subprocess.run(command, capture_output=True, check=False)
    task, size = json.loads(done.stdout)["task"], model.stat().st_size / 1e6
    measures = f"{task['kl_divergence']:.3f} | {task['top1_agreement']:.0%}"
    print(f"| {name} | {measures} | {size:.0f} MB | {cost} |", flush=True)


def main(folder):
    print("| Quantiser | KL divergence | Top-1 | Size | Time and memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        seen, unseen, first, out = (
            Path(temporary, n) for n in ("a.txt", "b.txt", "q4.onnx", "out.onnx")
        )
        seen.write_text("\n".join(SEEN))
        unseen.write_text("\n".join(UNSEEN))
        for method in PEERS:
            made = first if method == PEERS[0] else out
            cost = once([sys.executable, Path(__file__).absolute(), folder, method, made])
            row(f"onnxruntime's {method}", folder, made, unseen, cost)
        size = first.stat().st_size
        goals = {
            "4 bits throughout": ["--at-most", "kl_divergence=0.3"],
            "the same size": ["--max-size", str(size)],
            "1.15 times the size": ["--max-size", str(int(1.15 * size))],
        }
        command = [DOCTOR, "repair", first, "--reference", folder / "model.onnx", "--samples", seen]
        for name, goal in goals.items():
            row(f"`repair`, {name}", folder, out, unseen, once([*command, *goal, "-o", out]))


if __name__ == "__main__":
    if sys.argv[2:]:
        quantise(sys.argv[2], Path(sys.argv[1]), sys.argv[3])
    else:
        main(Path(sys.argv[1]).absolute())
