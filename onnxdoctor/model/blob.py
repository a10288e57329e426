"""The bytes of a model or of a data file, read a piece at a time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

CHUNK = 1 << 22  # a multiple of every element size


class Extent(NamedTuple):
    """A range of bytes in a file or in memory."""

    source: Path | bytes
    offset: int
    length: int

    @staticmethod
    def of(source: Path | bytes) -> Extent:
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        return Extent(source, 0, size)

    def open(self) -> BinaryIO:
        stream = (
            self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source)
        )
        stream.seek(self.offset)
        return stream

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            for start in range(0, self.length, CHUNK):
                wanted = min(CHUNK, self.length - start)
                chunk = stream.read(wanted)
                if len(chunk) < wanted:
                    raise OSError(f"{self.source!s} became shorter while it was being read")
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def head(self, length: int) -> bytes:
        return self._replace(length=min(length, self.length)).read()
