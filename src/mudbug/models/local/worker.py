"""The child process that holds the built-in model. It takes Chat Completions requests and yields chunks."""

import json
import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from mudbug import child
from mudbug.models.local.weights import Weights, candidates, download, note_failure

IDLE_SECONDS = 15 * 60
MAX_TOKENS = {True: 4096, False: 300}  # by whether it uses tools: the tiny model rambles if it is let


class Engine:
    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name
        self._loaded: tuple[Weights, Any] | None = None

    def handle(self, body: dict[str, Any] | None) -> Iterator[object]:
        """With no request, it only downloads and loads."""
        if self._loaded is None:
            self._loaded = yield from self._load_best()
        weights, runner = self._loaded
        yield {"model": weights.name}
        if body:
            for chunk in runner.send_chat_completion_request(_request(body, weights)):
                yield {"chunk": _plain(chunk)}

    def _load_best(self) -> Generator[object, None, tuple[Weights, Any]]:
        self._root.mkdir(parents=True, exist_ok=True)
        for weights in candidates(self._name, self._root):
            try:
                for done, total in download(weights, self._root / weights.name):
                    yield {
                        "progress": {
                            "label": f"Downloading {weights.repository}",
                            "done": done,
                            "total": total,
                        }
                    }
                return weights, _load(weights, self._root / weights.name)
            except Exception as error:
                note_failure(self._root, weights)
                problem = f"{weights.repository} could not be had ({str(error).strip().splitlines()[0][:120]})."
                yield {"progress": {"label": problem}}
        raise RuntimeError(f"{problem} Set HF_ENDPOINT to a mirror if huggingface.co is out of reach.")


def _load(weights: Weights, folder: Path) -> Any:
    from mistralrs import Runner, Which

    which: Any = Which.Plain(model_id=str(folder))
    if weights.files[0].endswith(".gguf"):
        which = Which.GGUF(quantized_model_id=str(folder), quantized_filename=weights.files[0])
    return Runner(which=which, token_source="none")


def _request(body: dict[str, Any], weights: Weights) -> Any:
    from mistralrs import ChatCompletionRequest, ToolChoice

    tools = [json.dumps(tool) for tool in body.get("tools", [])] if weights.uses_tools else []
    return ChatCompletionRequest(
        model="default",
        messages=[{"role": role, "content": text} for role, text in map(_as_text, body["messages"])],
        stream=True,
        max_tokens=MAX_TOKENS[weights.uses_tools],
        temperature=0.7 if weights.uses_tools else 0.1,
        enable_thinking=False,
        tool_schemas=tools or None,
        tool_choice=ToolChoice.Auto if tools else None,
    )


def _as_text(message: dict[str, Any]) -> tuple[str, str]:
    """The binding takes only a role and a text, so earlier calls are written out as Qwen's template would."""
    text = message["content"]
    for call in message.get("tool_calls", []):
        arguments = json.loads(call["function"]["arguments"]).items()
        parameters = "".join(
            f"<parameter={name}>\n{value if isinstance(value, str) else json.dumps(value)}\n</parameter>\n"
            for name, value in arguments
        )
        text += f"\n<tool_call>\n<function={call['function']['name']}>\n{parameters}</function>\n</tool_call>"
    return message["role"], text


def _plain(chunk: Any) -> dict[str, Any]:
    (choice,) = chunk.choices
    calls = [
        {
            "index": index,
            "id": call.id,
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for index, call in enumerate(choice.delta.tool_calls or [])
    ]
    delta = {
        "content": choice.delta.content,
        "reasoning_content": choice.delta.reasoning_content,
        "tool_calls": calls,
    }
    usage = chunk.usage and {
        "prompt_tokens": chunk.usage.prompt_tokens,
        "completion_tokens": chunk.usage.completion_tokens,
    }
    return {"choices": [{"delta": delta, "finish_reason": choice.finish_reason}], "usage": usage}


if __name__ == "__main__":
    os.environ |= {"RUST_LOG": "off", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error"}
    child.serve(Engine(Path(sys.argv[1]), sys.argv[2]).handle, IDLE_SECONDS)
