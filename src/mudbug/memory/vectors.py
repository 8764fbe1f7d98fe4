"""The child process that runs the embedding model and compares vectors, so that the gateway needs no numpy."""

import base64
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mudbug.child import serve
from mudbug.memory.encoders import ENCODERS, IDLE_SECONDS

FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
MAX_TOKENS = 256
NEAREST = 300
BLOCK = 4096


class Model:
    def __init__(self, root: Path, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._encoder = ENCODERS[name]
        weights, tokenizer = (self._download(root / name, file) for file in FILES)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the gateway and its user need the other cores
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()

    def embed(self, text: str) -> Any:
        """One at a time: on a CPU a batch gains nothing, and its padding costs."""
        *tokens, end = self._tokenizer.encode(text, padding=None, truncation=None).ids
        ids = np.array([[*tokens[:MAX_TOKENS], end]])
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {one.name: known[one.name] for one in self._session.get_inputs()})[0][0]
        return _unit(states[0] if self._encoder.first_token else states.mean(0))

    def _download(self, folder: Path, file: str) -> str:
        if not (folder / file).exists():
            from huggingface_hub import hf_hub_download

            try:
                hf_hub_download(self._encoder.repository, file, local_dir=folder)
            except Exception as error:
                cause = f"{self._encoder.repository} could not be downloaded ({type(error).__name__})"
                raise OSError(f"{cause}. Set HF_ENDPOINT to a mirror, or put its {file} in {folder}.") from None
        return str(folder / file)


class Matrix:
    """An index's vectors, read as they are added. The gateway ignores those of passages that have since gone."""

    def __init__(self, index: str, _epoch: str) -> None:
        self._uri = f"{Path(index).as_uri()}?mode=ro"
        self._last = 0
        self._ids: list[int] = []
        self._blocks: list[Any] = []

    def nearest(self, vector: Any) -> list[tuple[int, float]]:
        with closing(sqlite3.connect(self._uri, uri=True)) as db:
            cursor = db.execute("SELECT seq, id, vector FROM vectors WHERE seq > ? ORDER BY seq", [self._last])
            while rows := cursor.fetchmany(BLOCK):
                self._last = rows[-1][0]
                self._ids += [row[1] for row in rows]
                self._blocks.append(_unit(np.stack([np.frombuffer(row[2], np.float32) for row in rows])))
        cosines = np.concatenate([block @ _unit(vector) for block in self._blocks] or [[]])
        best = np.argpartition(-cosines, NEAREST)[:NEAREST] if len(cosines) > NEAREST else range(len(cosines))
        return [(self._ids[at], float(cosines[at])) for at in best]


_matrix = lru_cache(maxsize=4)(Matrix)


@lru_cache(maxsize=2)
def _model(name: str) -> Model:
    return Model(Path(sys.argv[1]), name)


def _unit(vectors: Any) -> Any:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def handle(request: dict[str, Any]) -> Iterator[object]:
    if "texts" in request:
        yield [base64.b64encode(_model(request["model"]).embed(text).tobytes()).decode() for text in request["texts"]]
    elif "text" in request:
        yield _matrix(request["index"], request["epoch"]).nearest(_model(request["model"]).embed(request["text"]))
    else:
        vector = np.frombuffer(base64.b64decode(request["vector"]), np.float32)
        yield _matrix(request["index"], request["epoch"]).nearest(vector)


if __name__ == "__main__":
    serve(handle, IDLE_SECONDS)
