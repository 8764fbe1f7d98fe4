"""The well-known providers, in the order in which their keys are looked for."""

from mudbug.models.target import Provider

PROVIDERS = {
    "openai": Provider(
        title="OpenAI",
        base_url="https://api.openai.com/v1",
        key_variables=("OPENAI_API_KEY",),
        model="gpt-6.2-sol",
    ),
    "deepseek": Provider(
        title="DeepSeek",
        base_url="https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        model="deepseek-flash",
    ),
    "qwen": Provider(
        title="Qwen (通义千问)",
        base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
        key_variables=("DASHSCOPE_API_KEY", "QWEN_API_KEY"),
        model="qwen4-max",
    ),
    "ollama": Provider(title="Ollama", base_url="http://127.0.0.1:11434/v1"),
    "llamacpp": Provider(title="llama.cpp", base_url="http://127.0.0.1:8080/v1"),
    "builtin": Provider(title="The built-in model", api="builtin", model="auto"),
}
