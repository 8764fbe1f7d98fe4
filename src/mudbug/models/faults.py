"""What a provider's error means, and the one sentence that tells the user."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from mudbug.core.errors import ModelError, ModelFault
from mudbug.core.scope import Scope
from mudbug.models.target import Target

# The body is read before the status: providers say "out of money" with 400, 402, 403 and 429 alike.
_QUOTA = r"insufficient_quota|credit_balance_exhausted|spend_limit|billing_error|credit balance is too low"
_OVERFLOW = re.compile(
    r"context_length_exceeded|prompt is too long|exceeds the maximum number of tokens|Range of input length"
    r"|exceeded model token limit|exceed max message tokens|maximum context length|exceed_context_size_error"
    r'|exceeds the (available )?context (length|window|size)|longer than the context length|"code":\s*"?1261\b'
    r"|request_too_large",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r'content_filter|content_policy|data_?inspection_?failed|SensitiveContent|"code":\s*"?1301\b', re.I
)
_KEY = re.compile(r"invalid_api_key|API_KEY_INVALID|authentication_error|valid API key")
_WINDOW = re.compile(r'(?:"n_ctx\\?":\s*|context length is |tokens > |token limit: |should be \[1, )(\d+)')
_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.){1,300})')

SENTENCES: dict[ModelFault, tuple[str, str]] = {
    "retry": (
        "{model} is not answering ({detail}): try /retry in a moment, or add `fallbacks` to the config.",
        "{model} 暂时没有响应（{detail}）：请稍后发送 /retry，或在配置中添加 fallbacks 备用模型。",
    ),
    "quota": (
        "The {provider} account has run out of credit or quota: top it up, or switch with /model.",
        "{provider} 账户的余额或额度已用完：请充值，或用 /model 切换模型。",
    ),
    "key": (
        "{provider} refused the API key: set a valid one in {where}.",
        "{provider} 拒绝了这个 API 密钥：请在 {where} 中填写有效的密钥。",
    ),
    "overflow": (
        "This is too long for {model}: send less at a time, start afresh with /new, or switch with /model.",
        "内容超出了 {model} 的上下文长度：请分段发送，用 /new 重新开始，或用 /model 切换模型。",
    ),
    "refusal": (
        "{model} declined to answer this: reword it, start afresh with /new, or switch with /model.",
        "{model} 拒绝回答这个请求：请换个说法，用 /new 重新开始，或用 /model 切换模型。",
    ),
    "invalid": (
        "{model} rejected the request ({detail}): check it with `mudbug models test`, or switch with /model.",
        "{model} 拒绝了请求（{detail}）：请用 `mudbug models test` 检查，或用 /model 切换模型。",
    ),
}


def classify(target: Target, status: int, body: bytes, headers: Mapping[str, str]) -> ModelError:
    """Status 200 stands for an error in the middle of a stream."""
    text = body[:20_000].decode(errors="replace")
    wait = _retry_after(headers, text)
    message, window = _MESSAGE.search(text), _WINDOW.search(text)
    detail = message[1].rstrip(".") if message else f"HTTP {status}"
    if target.provider.api_key:
        detail = detail.replace(target.provider.api_key, "…")
    return ModelError(_fault(target, status, text, wait), detail, wait, int(window[1]) if window else None)


def explained(error: ModelError, target: Target, scope: Scope) -> ModelError:
    variables = target.provider.key_variables
    sentence = scope.say(*SENTENCES[error.fault]).format(
        model=target.name,
        provider=target.provider.title,
        detail=error,
        where=f".env ({variables[0]})" if variables else f"providers.{target.provider_name}.api_key",
    )
    return ModelError(error.fault, sentence, window=error.window)


def _fault(target: Target, status: int, text: str, wait: float | None) -> ModelFault:
    provider = target.provider
    if status == 429 and provider.not_quota and re.search(provider.not_quota, text):
        return "retry"
    if re.search(f"{_QUOTA}|{provider.quota or _QUOTA}", text) or (status == 402 and wait is None):
        return "quota"
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if _REFUSAL.search(text):
        return "refusal"
    if status in (401, 403) or _KEY.search(text):
        return "key"
    return "retry" if status in (200, 402, 408, 409, 429) or status >= 500 else "invalid"


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["Retry-After"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time()
    delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', text)
    return float(delay[1]) if delay else None
