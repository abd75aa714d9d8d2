"""A file of text: UTF-8 or the encoding that the user named, never a guess."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

from treegen.errors import TreegenError, option

# The characters parsed at a time, which bounds the memory that a file of any size takes.
CHUNK = 1 << 22


@dataclass(frozen=True)
class TextFile:
    where: str
    open_bytes: Callable[[], Any]
    encoding: str | None = None

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text after any byte-order mark, with its line ends as they are."""
        encoding = self.encoding or "UTF-8"
        try:
            with io.TextIOWrapper(self.open_bytes(), encoding, newline="") as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError as error:
            near = ""
            if isinstance(error, UnicodeDecodeError):
                near = f" at {error.object[max(error.start - 12, 0) : error.end + 12]!r}"
            raise TreegenError(
                f"{self.where} is not {encoding} text{near}; "
                f"name its encoding with {option('encoding')}, such as cp1252, gbk or utf-16"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise TreegenError(f"{self.where} is a damaged gzip file: {error}") from None

    def head(self) -> str:
        with self.open() as stream:
            return stream.read(1 << 16)


def chunks(stream: TextIO, columns: int = 1) -> Iterator[str]:
    """Runs of whole lines: longer ones for a wide table, as each column of each run costs time."""
    while text := stream.read(CHUNK * (1 + columns // 1000)) + stream.readline():
        yield text
