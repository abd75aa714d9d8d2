"""A checksum inside a file that people may edit, which tells whether anyone has."""

import hashlib
import re

# Where the checksum goes.
BLANK_SEAL = "treegen checksum 000000000000"
_SEAL = re.compile(rb"treegen checksum [0-9a-f]{12}")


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
