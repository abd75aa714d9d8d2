"""Writing files so that nothing is lost or left half written."""

import errno
import hashlib
import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from treegen.errors import TreegenError
from treegen.system.paths import real_path, without_column

# Every output says so in its opening comments or, being JSON, in its first entry. A merge may have
# put a conflict mark above that line.
_SIGNATURE = re.compile(
    rb"""(?x) (?: [ \t]* (?: (?:\#|--|//|/\*|\*|<!--|%%|\{|<{7}) .* )? \r?\n )*?
    .* (?: [Gg]enerated\ by\ treegen (?:\ from\ model\ |\ diff\.|\.\ Do\ not)
         | "format":\ "treegen- )"""
)
_SIGNATURE_WITHIN = 8192
# The first and last lines of a conflict. The ======= between them also underlines headings.
_CONFLICT_MARK = re.compile(rb"^(?:<{7,}|>{7,}) .*\n?", re.MULTILINE)
_LARGEST_TABLE = 1 << 28
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Where the checksum goes.
BLANK_SEAL = "treegen checksum 000000000000"
_SEAL = re.compile(rb"treegen checksum [0-9a-f]{12}")


def is_generated(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def is_model(start: bytes) -> bool:
    return b'"treegen-model"' in _CONFLICT_MARK.sub(b"", start[:_SIGNATURE_WITHIN])[:64]


def conflict_line(data: bytes) -> int | None:
    """The line of the first conflict mark that a merge has left."""
    # Looking for plain text is far quicker, and most files have no mark.
    mark = (b"<<<<<<< " in data or b">>>>>>> " in data) and _CONFLICT_MARK.search(data)
    return data.count(b"\n", 0, mark.start()) + 1 if mark else None


def check_no_conflict(data: bytes, path: str | Path) -> None:
    """For an input, as only a person knows which side of a conflict is right."""
    if not (line := conflict_line(data)):
        return
    if is_model(data):
        # Its nodes and counts belong together, so lines from both sides make no model.
        command = shlex.join(["git", "checkout", "--ours", "--", str(path)])
        way_out = f"take one side whole with `{command}` or --theirs"
    else:
        way_out = "keep the lines that you want and remove the marks"
    raise TreegenError(
        f"{path} has git conflict marks, from line {line}; {way_out}, then run again"
    )


def check_writable(
    path: Path,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    first_line: bytes = b"",
    model: bool = False,
) -> None:
    """Refuse to replace an input or, unless forced, a file that treegen did not write.

    `first_line` vouches for a format that cannot be signed: a file that starts so is ours.
    `model` says that a model is to be written, and nothing else may take the place of one.
    """
    if path.is_dir():
        raise TreegenError(f"{path} is a folder; name a file")
    if not path.is_file():
        return
    if any(source.exists() and path.samefile(source) for source in map(without_column, inputs)):
        raise TreegenError(f"{path} is an input of this run; write the result elsewhere")
    with path.open("rb") as file:
        start = file.read(max(_SIGNATURE_WITHIN, len(first_line)))
    if is_model(start) and not (model or force):
        raise TreegenError(f"{path} is a trained model; pass --force to replace it")
    ours = not start or is_generated(start) or (first_line and start.startswith(first_line))
    if not (ours or force) and path.suffix.lower() in (".csv", ".xlsx"):
        ours = _is_our_table(path)
    if not (ours or force):
        raise TreegenError(f"{path} was not written by treegen; pass --force to replace it")


def _is_our_table(path: Path) -> bool:
    """A decision table is meant to be edited, and is ours only until it is."""
    if path.stat().st_size >= _LARGEST_TABLE:
        return False
    data = path.read_bytes()
    # A merge breaks the seal too, but git still has both sides of a conflict.
    return is_sealed(data) or (has_seal(data) and conflict_line(data) is not None)


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    """Name the place in an error for lack of space, which the system leaves unnamed."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_SPACE and error.filename is None:
            error.filename = str(place)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well."""
    if path.exists() and not path.is_file():
        # A pipe or /dev/null must be written to, not replaced.
        with writing_to(path), path.open("wb") as device:
            yield device
        return
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".treegen-{os.urandom(6).hex()}.tmp")
    try:
        with writing_to(path), draft.open("xb") as file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_texts(texts: Mapping[Path, str | bytes]) -> None:
    """Write every file in full before any of them replaces an old one."""
    with ExitStack() as drafts:
        for path, text in texts.items():
            file = drafts.enter_context(replacing(path))
            file.write(text if isinstance(text, bytes) else text.encode())
            file.flush()


def sealed(data: bytes) -> bytes:
    """The data with its last seal filled in."""
    *_, seal = _SEAL.finditer(data)
    before, after = data[: seal.start()], data[seal.end() :]
    # Git may change the line ends.
    digest = hashlib.sha256((before + after).replace(b"\r\n", b"\n")).hexdigest()
    return before + f"treegen checksum {digest[:12]}".encode() + after


def has_seal(data: bytes) -> bool:
    return bool(_SEAL.search(data))


def is_sealed(data: bytes) -> bool:
    """Whether the data is as treegen wrote it."""
    return has_seal(data) and sealed(data) == data
