"""Failures that people are meant to read: each message gives the cause and the next step."""

from typing import Literal


class MudbugError(Exception):
    code = "invalid"


class NotFound(MudbugError):
    code = "not_found"


class Conflict(MudbugError):
    code = "conflict"


class Forbidden(MudbugError):
    code = "forbidden"


class TooLarge(MudbugError):
    code = "too_large"


class QueueFull(MudbugError):
    code = "queue_full"


class Unavailable(MudbugError):
    code = "unavailable"


class StorageFailed(Unavailable):
    """A write was rolled back, so trying it again is safe."""

    code = "storage_failed"


class DatabaseDown(StorageFailed):
    code = "unavailable"


class SessionLost(Conflict):
    """Another writer has appended to the session, so this one must stop."""


ModelFault = Literal["retry", "quota", "key", "overflow", "refusal", "invalid"]


class ModelError(MudbugError):
    code = "model_error"

    def __init__(
        self, fault: ModelFault, message: str, retry_after: float | None = None, window: int | None = None
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.window = window  # if an overflow error says how many tokens fit
