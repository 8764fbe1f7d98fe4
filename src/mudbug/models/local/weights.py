"""The built-in models, and fetching one."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RETRY_DEFAULT_AFTER = 24 * 3600


@dataclass(frozen=True)
class Weights:
    name: str
    repository: str
    files: tuple[str, ...]
    uses_tools: bool


DEFAULT = Weights("qwen3.5-4b", "unsloth/Qwen3.5-4B-GGUF", ("Qwen3.5-4B-Q4_K_M.gguf",), uses_tools=True)
TINY = Weights(
    "tiny",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"),
    uses_tools=False,
)
CHOICES = {"auto": (DEFAULT, TINY), DEFAULT.name: (DEFAULT,), TINY.name: (TINY,)}

TINY_NOTICE = (
    "Mudbug is using its tiny built-in model, which can chat a little but cannot act: no files, commands or "
    "reminders. For a real assistant, run `mudbug setup` and give a provider's key, or start Ollama."
)


def candidates(name: str, root: Path) -> list[Weights]:
    """Those to try in order. A default that could not be had is left alone for a day, so that starts stay quick."""
    *preferred, last = CHOICES[name]
    return [*(weights for weights in preferred if not _failed_lately(root, weights)), last]


def note_failure(root: Path, weights: Weights) -> None:
    (root / f"{weights.name}.failed").touch()


def download(weights: Weights, folder: Path) -> Iterator[tuple[int, int]]:
    """Yields the bytes done and in all. A broken download goes on where it stopped."""
    if all((folder / name).exists() for name in weights.files):
        return
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    total = sum(get_hf_file_metadata(hf_hub_url(weights.repository, name)).size or 0 for name in weights.files)

    def fetch() -> None:
        for name in weights.files:
            hf_hub_download(weights.repository, name, local_dir=folder)

    with ThreadPoolExecutor(1) as pool:
        fetching: Any = pool.submit(fetch)
        while wait([fetching], timeout=0.25).not_done:
            with suppress(FileNotFoundError):  # a finished file is renamed while we count
                yield min(total, sum(file.stat().st_size for file in folder.rglob("*"))), total
        fetching.result()
    yield total, total


def _failed_lately(root: Path, weights: Weights) -> bool:
    mark = root / f"{weights.name}.failed"
    return mark.exists() and time.time() - mark.stat().st_mtime < RETRY_DEFAULT_AFTER
