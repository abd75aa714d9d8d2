"""Database URLs in SQLAlchemy's form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote

from treegen.errors import SECRET_NAMES, TreegenError, hide_passwords
from treegen.sql.dialects import Dialect, dialect_named

_SCHEME = r"(?P<scheme>\w+)(\+\w+)?://"
_HOST = r"(\[(?P<ipv6>[^\]]+)\]|(?P<host>[^/:?@]*))(:(?P<port>\d+))?"
# People paste passwords with /, ? or @ unescaped, so the password is taken to end at the last @.
# The exception is a URL that is already complete before it, with that @ in its query string.
_WITH_OPTIONS = (
    rf"{_SCHEME}((?P<user>[^:/?]*?)(:(?P<password>.*?))?@)??{_HOST}"
    r"(/(?P<database>[^?@]*))?\?(?P<query>[a-z_]{3,}=.*)"
)
_ANY_URL = (
    rf"{_SCHEME}((?P<user>[^:/?]*?)(:(?P<password>.*))?@)?{_HOST}"
    r"(/(?P<database>[^?]*))?(\?(?P<query>.*))?"
)
_SECRET_OPTION = re.compile(SECRET_NAMES, re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Address:
    dialect: Dialect
    host: str = ""
    port: int | None = None
    # A name, or the path of a database file.
    database: str = ""
    user: str = ""
    password: str = ""
    options: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        """Only what is safe to print."""
        if not (self.host or self.database):
            return self.dialect.name
        return hide_passwords(f"{self.dialect.name}://{self.host}/{self.database}")

    def scrub(self, message: str) -> str:
        secrets = [value for key, value in self.options.items() if _SECRET_OPTION.search(key)]
        for secret in filter(None, [self.password, *secrets]):
            message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return message


def is_url(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(r"[\w+]{2,}://", text))


def parse_address(engine: str) -> Address:
    if re.fullmatch(r"\w+", engine):
        return Address(dialect_named(engine))
    url = re.fullmatch(_WITH_OPTIONS, engine, re.DOTALL) or re.fullmatch(
        _ANY_URL, engine, re.DOTALL
    )
    if not url:
        # Not repeated in the message, as it may hold a password.
        raise TreegenError("write the URL as duckdb:///file.duckdb or postgresql://user@host/name")
    return Address(
        dialect_named(url["scheme"]),
        unquote(url["ipv6"] or url["host"]),
        int(url["port"]) if url["port"] else None,
        unquote(url["database"] or ""),
        unquote(url["user"] or ""),
        unquote(url["password"] or ""),
        dict(parse_qsl(url["query"] or "")),
    )
