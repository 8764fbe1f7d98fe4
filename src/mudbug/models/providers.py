"""The well-known providers, in the order in which their keys are looked for."""

from typing import Any

from mudbug.core.scope import Think
from mudbug.models.target import Provider


def _switch(off: dict[str, Any], on: dict[str, Any]) -> dict[Think, dict[str, Any]]:
    return {"off": off, "low": on, "medium": on, "high": on}


_THINKING_OFF, _THINKING_ON = {"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}}
_TEMPLATE_SWITCH = _switch(*({"chat_template_kwargs": {"enable_thinking": on}} for on in (False, True)))

PROVIDERS = {
    "anthropic": Provider(
        title="Anthropic",
        api="anthropic",
        base_url="https://api.anthropic.com/v1",
        key_variables=("ANTHROPIC_API_KEY",),
        model="claude-sonnet-5-5",
    ),
    "openai": Provider(
        title="OpenAI",
        api="openai-responses",
        base_url="https://api.openai.com/v1",
        key_variables=("OPENAI_API_KEY",),
        model="gpt-6.2-sol",
    ),
    "gemini": Provider(
        title="Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY",),
        model="gemini-3.8-flash",
        foreign_call={"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}},
        not_quota="RESOURCE_EXHAUSTED",
    ),
    "deepseek": Provider(
        title="DeepSeek",
        base_url="https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        model="deepseek-flash",
        echoes_reasoning=True,
        think=_switch(_THINKING_OFF, {"reasoning_effort": "high"}) | {"low": {"reasoning_effort": "low"}},
    ),
    "qwen": Provider(
        title="Qwen (通义千问)",
        base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
        key_variables=("DASHSCOPE_API_KEY", "QWEN_API_KEY"),
        model="qwen4-max",
        body={"parallel_tool_calls": True},
        think=_switch({"enable_thinking": False}, {"enable_thinking": True}),
        quota="Arrearage|FreeTierOnly",
        not_quota="insufficient_quota",  # there it means tokens a minute
    ),
    "zhipu": Provider(
        title="Zhipu BigModel (智谱)",
        base_url="https://open.bigmodel.cn/api/paas/v4",
        key_variables=("ZAI_API_KEY", "ZHIPUAI_API_KEY"),
        model="glm-5.4",
        body={"tool_stream": True},
        think=_switch(_THINKING_OFF, {"thinking": {"type": "enabled", "clear_thinking": False}}),
        quota=r'"code":\s*"?(1113|1304|1308|1309|1310)\b',
    ),
    "moonshot": Provider(
        title="Moonshot (Kimi)",
        base_url="https://api.moonshot.cn/v1",
        key_variables=("MOONSHOT_API_KEY",),
        model="kimi-k3",
        echoes_reasoning=True,
        think=_switch(_THINKING_OFF, _THINKING_ON),
        quota="exceeded_current_quota_error",
    ),
    "doubao": Provider(
        title="Doubao (豆包)",
        base_url="https://ark.cn-beijing.volces.com/api/v3",
        key_variables=("ARK_API_KEY",),
        model="doubao-seed-2-1-pro-260915",
        think=_switch(_THINKING_OFF, _THINKING_ON),
        quota="AccountOverdueError|SetLimitExceeded",
    ),
    "openrouter": Provider(
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        model="openai/gpt-6.2-sol",
        body={"cache_control": {"type": "ephemeral"}},
        think={
            "off": {"reasoning": {"effort": "none"}},
            "low": {"reasoning": {"effort": "low"}},
            "medium": {"reasoning": {"effort": "medium"}},
            "high": {"reasoning": {"effort": "high"}},
        },
    ),
    "ollama": Provider(
        title="Ollama", api="ollama", base_url="http://127.0.0.1:11434/v1", local=True, context_window=32_768
    ),
    "llamacpp": Provider(title="llama.cpp", base_url="http://127.0.0.1:8080/v1", local=True, think=_TEMPLATE_SWITCH),
    "vllm": Provider(title="vLLM", base_url="http://127.0.0.1:8000/v1", local=True, think=_TEMPLATE_SWITCH),
    "builtin": Provider(title="The built-in model", api="builtin", model="auto", local=True, context_window=8192),
}
