"""Empty stand-ins for NVIDIA's libraries, so that onnxruntime-gpu lists its kernels with no GPU.

It needs gcc and binutils. Every function returns 0, which is success.
"""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

_NVIDIA = re.compile(r"\[(lib(?:cu|nv)\S+)\]")
_PREFIXES = re.compile(r"_*(cu|nv|create(Infer|NvOnnx)|get(Infer|Plugin|Builder)|initLibNv)")


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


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
        source.write_text("".join(f"long {name}() {{ return 0; }}\n" for name in names))
        versions.write_text(f"{library} {{ global: *; }};")
        linking = f"-Wl,-soname,{library},--version-script,{versions}"
        _output("gcc", "-shared", "-fPIC", linking, source, "-o", folder / library)
    return folder
