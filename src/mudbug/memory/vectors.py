"""The child process that runs the embedding model and compares vectors, so that the gateway needs no numpy."""

import base64
import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mudbug.child import serve
from mudbug.memory.encoders import ENCODERS, IDLE_SECONDS, Near

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"  # as sentence-transformers saves it
MAX_TOKENS = 256
NEAREST = 1000
BLOCK = 4096
FEW = 20  # with fewer vectors, their mean is drawn towards zero: it would be little but themselves


class Model:
    def __init__(self, root: Path, name: str) -> None:
        """`name` is one of ENCODERS, which is downloaded into `root`, or a folder's whole path."""
        import onnxruntime
        from tokenizers import Tokenizer

        folder = root / name
        if name in ENCODERS:
            _download(ENCODERS[name].repository, folder)
        weights = next((folder / file for file in WEIGHTS if (folder / file).is_file()), None)
        if not weights or not (folder / TOKENIZER).is_file():
            raise OSError(f"{folder} (memory.embedding_model) must hold {TOKENIZER} and one of {', '.join(WEIGHTS)}.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the gateway and its user need the other cores
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        self._first_token = folder.name in ENCODERS and ENCODERS[folder.name].first_token
        if (folder / POOLING).is_file():
            self._first_token = bool(json.loads((folder / POOLING).read_bytes()).get("pooling_mode_cls_token"))

    def embed(self, text: str) -> Any:
        """One at a time: on a CPU a batch gains nothing, and its padding costs."""
        *tokens, end = self._tokenizer.encode(text, padding=None, truncation=None).ids
        ids = np.array([[*tokens[:MAX_TOKENS], end]])
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {one.name: known[one.name] for one in self._session.get_inputs()})[0][0]
        return _unit(states[0] if self._first_token else states.mean(0))


class Matrix:
    """An index's vectors, read as they are added. The gateway ignores those of passages that have since gone.

    They are compared from their mean, as what all of a person's notes share tells none of them apart.
    """

    def __init__(self, index: str, _epoch: str) -> None:
        self._uri = f"{Path(index).as_uri()}?mode=ro"
        self._last = 0
        self._ids: Any = np.array([], int)
        self._blocks: list[Any] = []
        self._sum: Any = 0

    def nearest(self, vector: Any) -> dict[int, Near]:
        return self._nearest(_unit(vector) - self._mean, {}) if self._read() else {}

    def alike(self, chances: dict[int, float]) -> dict[int, Near]:
        """Nearest to a blend of passages. None of those gains by being like itself."""
        self._read()
        rows = {int(at): chances[self._ids[at]] for at in np.flatnonzero(np.isin(self._ids, list(chances)))}
        blend = sum(chance * _unit(self._blocks[at // BLOCK][at % BLOCK] - self._mean) for at, chance in rows.items())
        return self._nearest(blend, rows) if rows else {}

    def _nearest(self, direction: Any, own: dict[int, float]) -> dict[int, Near]:
        products = self._times(direction)
        scores = (products - self._mean @ direction) / self._lengths
        scores[list(own)] -= list(own.values())
        best = np.argpartition(-scores, min(NEAREST, len(scores) - 1))[:NEAREST]
        leads = (scores[best] - scores[best].min()) / (4 * scores.std() + 1e-9)
        cosines = products[best] + self._along_mean[best]
        return dict(zip(self._ids[best].tolist(), map(Near, cosines.tolist(), leads.tolist()), strict=True))

    def _times(self, vector: Any) -> Any:
        return np.concatenate([block @ vector for block in self._blocks])

    def _read(self) -> bool:
        """Whether there are any. Every block but the last is full."""
        before = self._last
        with closing(sqlite3.connect(self._uri, uri=True)) as db:
            cursor = db.execute("SELECT seq, id, vector FROM vectors WHERE seq > ? ORDER BY seq", [self._last])
            while rows := cursor.fetchmany(BLOCK - len(self._ids) % BLOCK):
                block = _unit(np.stack([np.frombuffer(row[2], np.float32) for row in rows]))
                self._blocks.append(np.vstack([self._blocks.pop(), block]) if len(self._ids) % BLOCK else block)
                self._last, self._sum = rows[-1][0], self._sum + block.sum(0)
                self._ids = np.append(self._ids, [row[1] for row in rows])
        if self._last != before:
            self._mean = self._sum / (len(self._ids) + FEW)
            self._along_mean = self._times(self._mean)
            self._lengths = np.sqrt(np.maximum(1 - 2 * self._along_mean + self._mean @ self._mean, 1e-9))
        return bool(self._last)


_matrix = lru_cache(maxsize=4)(Matrix)


@lru_cache(maxsize=2)
def _model(name: str) -> Model:
    return Model(Path(sys.argv[1]), name)


def _download(repository: str, folder: Path) -> None:
    for file in (file for file in (WEIGHTS[0], TOKENIZER) if not (folder / file).exists()):
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(repository, file, local_dir=folder)
        except Exception as error:
            cause = f"{repository} could not be downloaded ({type(error).__name__})"
            raise OSError(
                f"{cause}. Set HF_ENDPOINT to a mirror, or name a folder in memory.embedding_model."
            ) from None


def _unit(vectors: Any) -> Any:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def handle(request: dict[str, Any]) -> Iterator[object]:
    if "texts" in request:
        yield [base64.b64encode(_model(request["model"]).embed(text).tobytes()).decode() for text in request["texts"]]
        return
    matrix = _matrix(request["index"], request["epoch"])
    if "chances" in request:
        found = matrix.alike(dict(request["chances"]))
    elif "text" in request:
        found = matrix.nearest(_model(request["model"]).embed(request["text"]))
    else:
        found = matrix.nearest(np.frombuffer(base64.b64decode(request["vector"]), np.float32))
    yield [(id, round(cosine, 4), round(lead, 4)) for id, (cosine, lead) in found.items()]


if __name__ == "__main__":
    serve(handle, IDLE_SECONDS)
