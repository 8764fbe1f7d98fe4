"""Connections to PostgreSQL that carry their node's name, and open again after a break."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import psycopg

from mudbug.core.errors import DatabaseDown
from mudbug.store.database import Row

# A server or a network that has gone must be noticed in seconds, not after the system's two hours.
OPTIONS = {"connect_timeout": 3, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}


def down(error: Exception) -> DatabaseDown:
    cause = (str(error).strip() or "no answer").splitlines()[0]
    return DatabaseDown(f"PostgreSQL is not available ({cause}). Try again when it is back.")


class Connection:
    """For one thread at a time."""

    def __init__(self, url: str, node: str) -> None:
        self._url = url
        self._node = node
        self._raw: psycopg.Connection[Any] | None = None

    @property
    def raw(self) -> psycopg.Connection[Any]:
        if self._raw is None or self._raw.closed:
            options: dict[str, Any] = {"application_name": self._node, "client_encoding": "utf8", **OPTIONS}
            self._raw = psycopg.connect(self._url, autocommit=True, **options)
        return self._raw

    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Takes the store's SQL. PostgreSQL's text cannot hold a NUL."""
        values = [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in parameters]
        cursor = self.raw.execute(_translated(sql), values)
        return cursor.fetchall() if cursor.description else []

    def query(self, sql: str, *parameters: object) -> list[Row]:
        """One statement that is safe to repeat, as it is if the connection turns out to have been dead."""
        for last in (False, True):
            try:
                return self.run(sql, parameters)
            except psycopg.OperationalError as error:
                self.close()
                if last:
                    raise down(error) from None
        raise AssertionError("unreachable")

    def close(self) -> None:
        if self._raw:
            self._raw.close()


@lru_cache(maxsize=1024)
def _translated(sql: str) -> bytes:
    return sql.replace("%", "%%").replace("?", "%s").encode()
