"""What is costly to get and safe to lose. One machine keeps none of it; a cluster keeps it in Redis."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    async def through(
        self, key: object, kind: Any, seconds: int, make: Callable[[], Awaitable[T]], keep: Callable[[T], bool] = bool
    ) -> T:
        """`key` must hold all that the result depends on, who may see it included. `kind` is the result's type."""
        return await make()
