"""A worker's own end: it does what it is asked, and may die of it.

Parent and worker are one program, so they talk in pickles.
"""

import ctypes
import os
import pickle
import signal
import struct
import sys
import threading
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from onnxdoctor.support import onnx_shortcut
from onnxdoctor.support.files import discard_drafts

_LENGTH = struct.Struct("<Q")
_PR_SET_PDEATHSIG = 1


def send(stream: IO[bytes], message: Any) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.write(_LENGTH.pack(len(content)))
    stream.write(content)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """One pickle. Raises EOFError once the other side is gone."""
    head = stream.read(_LENGTH.size)
    if len(head) == _LENGTH.size:
        (length,) = _LENGTH.unpack(head)
        if len(content := stream.read(length)) == length:
            return content
    raise EOFError


def serve(service: str, *, die_with_parent: bool) -> None:
    """`service` is `module:Class`, which has one method for each request."""
    if die_with_parent and sys.platform == "linux":  # even while native code holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "win32":  # it is in no foreground group, and yet may write to the terminal
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a runtime or a custom operator prints is a log
    queue: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(questions, queue), daemon=True).start()
    onnx_shortcut.allow()
    module, _, name = service.partition(":")
    served = getattr(import_module(module), name)()
    error = None  # of a request that wanted no answer: it answers the next that does
    while True:
        wants_answer, method, *arguments = pickle.loads(queue.get())
        try:
            result = None if error else getattr(served, method)(*arguments)
        except Exception as raised:  # noqa: BLE001 - it is raised again in the parent
            result, error = None, raised
        if wants_answer:
            try:
                send(answers, (error, result))
            except OSError:
                break
            error = None
        del result, arguments
    leave()


def _listen(questions: IO[bytes], queue: SimpleQueue[bytes]) -> None:
    """On a thread of its own, so that the parent's end is seen in the middle of a request."""
    with suppress(EOFError):
        while True:
            queue.put(receive(questions))
    leave()


def leave(*_signal: object) -> None:
    discard_drafts()
    kill_family(os.getpid())


def kill_family(pid: int) -> None:
    """A process that leads a group, with all that it has started."""
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        return
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [*process.children(recursive=True), process]:
            member.kill()
