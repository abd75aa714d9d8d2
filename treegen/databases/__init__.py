"""Connections to SQL engines. Drivers load on use, and no password leaves this package."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from treegen.databases.address import Address, is_url, parse_address
from treegen.databases.connection import Connection
from treegen.databases.drivers import DRIVERS
from treegen.errors import TreegenError

__all__ = ["DRIVERS", "Address", "Connection", "connect", "is_url", "parse_address"]


@contextmanager
def connect(engine: str) -> Iterator[Connection]:
    """Open a URL, or an embedded engine by name. Nothing done through it lasts."""
    address = parse_address(engine)
    if address.dialect.name not in DRIVERS:
        raise TreegenError(f"treegen writes SQL for {address.dialect.title} but cannot run it")
    with closing(DRIVERS[address.dialect.name](address)) as connection:
        yield connection
