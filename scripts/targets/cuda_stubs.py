"""Empty stand-ins for NVIDIA's libraries, so that onnxruntime-gpu starts with no GPU.

It needs gcc and binutils. Every function returns 0, which is success.
"""

import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

_NVIDIA = re.compile(r"\[(lib(?:cu|nv)\S+)\]")
_PREFIXES = re.compile(r"_*(cu|nv|create(Infer|NvOnnx)|get(Infer|Plugin|Builder)|initLibNv)")
_ALLOCATORS = ("cudaMalloc", "cudaMallocHost", "cudaHostAlloc")  # a session needs real addresses
_ALLOCATES = "(void **made, size_t size) { *made = malloc(size); return 0; }"
_EMPTY = "() { return 0; }"


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def stubs_for(installed: Path) -> Path:
    """The folder that holds them."""
    folder = installed / "stubs"
    folder.mkdir(exist_ok=True)
    wanted: dict[str, set[str]] = defaultdict(set)  # by library; "" for any
    for provider in installed.glob("onnxruntime/capi/*.so*"):
        for library in _NVIDIA.findall(_output("readelf", "--dynamic", provider)):
            wanted[library] |= set()
        for line in _output("nm", "--dynamic", "--undefined-only", provider).splitlines():
            name, _, version = line.split()[-1].partition("@")
            if _PREFIXES.match(name):
                wanted[version].add(name)
    for library in filter(None, list(wanted)):
        source, versions = folder / "stub.c", folder / "stub.map"
        names = sorted(wanted[library] | wanted[""])
        functions = (
            f"long {name}{_ALLOCATES if name in _ALLOCATORS else _EMPTY}" for name in names
        )
        source.write_text("\n".join(["#include <stdlib.h>", *functions]))
        versions.write_text(f"{library} {{ global: *; }};")
        linking = f"-Wl,-soname,{library},--version-script,{versions}"
        _output("gcc", "-shared", "-fPIC", linking, source, "-o", folder / library)
    return folder
