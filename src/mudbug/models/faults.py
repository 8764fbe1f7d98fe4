"""What a provider's error means, and what to tell the user."""

from collections.abc import Mapping

from mudbug.core.errors import ModelError
from mudbug.models.target import Target


def classify(target: Target, status: int, body: bytes, headers: Mapping[str, str]) -> ModelError:
    if status in (401, 403):
        return ModelError("key", f"{target.provider_name} refused the key: check it, and set it again.")
    detail = body.decode(errors="replace")[:300]
    fault = "retry" if status in (200, 408, 409, 429) or status >= 500 else "invalid"
    return ModelError(fault, f"{target.name} answered {status}: {detail}")  # type: ignore[arg-type]
