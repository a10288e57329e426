"""Models for batches, and custom operators that misbehave in the process that checks them."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

GOOD = "g (float[2] x) => (float[2] y) { y = Relu (x) }"
BAD = "g (float[2,3] x) => (float[?,?] y) { [swap] y = Transpose <perm = [0, 0]> (x) }"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
ENDLESS = """g (float[2] x) => (float[2] y) <bool always = {1}> {
    y = Loop ("", always, x) <body = b (int64 i, bool c, float[2] v) => (bool go, float[2] w) {
        go = Identity (c)
        w = Neg (v)
    }>
}"""
# The processor traps this division, which kills onnxruntime with SIGFPE on x86.
OVERFLOW = """g (int64[1] x) => (int64[1] y)
    <int64[1] low = {-9223372036854775808}, int64[1] m = {-1}> {
    zero = Sub (x, x)
    n = Add (zero, low)
    y = Div (n, m)
}"""

UNRULY = """
import os, pathlib, signal, subprocess, sys, time
from onnxdoctor.extend import op

@op("Crash", domain="acme")
def crash(node, x):
    os.abort()

@op("Exit", domain="acme")
def leave(node, x):
    os._exit(0)

@op("Hang", domain="acme")
def hang(node, x):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as deaf as native code
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    pathlib.Path("hanging").write_text(f"{os.getpid()} {child.pid}")
    time.sleep(300)

@op("Hog", domain="acme")
def hog(node, x):
    held = b"x" * (400 << 20)
    time.sleep(300)

@op("Note", domain="acme")
def note(node, x):
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    return x

@op("Wait", domain="acme")
def wait(node, x):
    pathlib.Path("waiting").write_text(str(os.getpid()))
    while not os.path.exists("go"):
        time.sleep(0.02)
    return x
"""


def unruly(operator):
    return f"g (float[2] x) => (float[2] y) {{ y = acme.{operator} (x) }}"


def with_unruly_operators():
    Path("unruly.py").write_text(UNRULY)
    return "--custom-ops", "unruly.py"


def models(outcome):
    return json.loads(outcome.stdout)["models"]


def statuses(outcome):
    return {Path(model["path"]).stem: model["status"] for model in models(outcome)}


def start(*args, **options):
    command = [sys.executable, "-m", "onnxdoctor", *map(str, args)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def eventually(condition, patience=60):
    deadline = time.monotonic() + patience
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def written(name):
    return Path(name).read_text() if Path(name).exists() else ""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
