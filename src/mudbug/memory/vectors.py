"""The child process that runs the embedding model and compares vectors, so that the gateway needs no numpy."""

import base64
import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads wait for each other when another core is busy

import numpy as np

from mudbug.child import serve
from mudbug.memory.encoders import ENCODERS, IDLE_SECONDS, Match, Near

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"  # as sentence-transformers saves it
UNKNOWN = "\U00013000"  # a hieroglyph, which no vocabulary has
MAX_TOKENS = 256
CONTEXT_TOKENS = 96
NEAREST = 1000
BLOCK = 4096
FEW = 20  # with fewer vectors, their mean is drawn towards zero: it would be little but themselves


class Meaning(NamedTuple):
    vector: Any
    tokens: Any  # a vector for each

    def stored(self) -> tuple[bytes, bytes]:
        """Of the tokens only the signs, which rank as well in a 32nd of the space."""
        return self.vector.tobytes(), np.packbits(self.tokens > 0, axis=1).tobytes()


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
        self._unknown = self._ids(UNKNOWN)[-2]
        self._first_token = folder.name in ENCODERS and ENCODERS[folder.name].first_token
        if (folder / POOLING).is_file():
            self._first_token = bool(json.loads((folder / POOLING).read_bytes()).get("pooling_mode_cls_token"))

    def embed(self, text: str, before: str = "") -> Meaning:
        """One at a time: on a CPU a batch gains nothing, and its padding costs.

        The passage `before` is read with it, since "it" and "yes, in May" mean nothing alone.
        """
        start, *own, end = self._ids(text)
        context = [] if self._first_token else self._ids(before)[1:-1][-CONTEXT_TOKENS:]
        ids = np.array([[start, *context, *own[:MAX_TOKENS], end]])
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {one.name: known[one.name] for one in self._session.get_inputs()})[0][0]
        tokens = states[1 + len(context) : -1] if own else states[-1:]
        return Meaning(_unit(states[0] if self._first_token else tokens.mean(0)), _unit(tokens))

    def can_read(self, text: str) -> bool:
        """All that it cannot read looks alike to it."""
        own = self._ids(text)[1:-1]
        return own.count(self._unknown) < len(own) / 4

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=None).ids)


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
        if not self._read():
            return {}
        direction = _unit(vector) - self._mean
        products = self._times(direction)
        scores = (products - self._mean @ direction) / self._lengths
        best = np.argpartition(-scores, min(NEAREST, len(scores) - 1))[:NEAREST]
        leads = (scores[best] - scores[best].min()) / _spread(scores)
        cosines = products[best] + self._along_mean[best]
        return dict(zip(self._ids[best].tolist(), map(Near, cosines.tolist(), leads.tolist()), strict=True))

    def match(self, asked: Any, ids: list[int]) -> dict[int, Match]:
        """Each token that is asked finds its closest in a passage, so that "pets" counts for "cat"."""
        stored = self._column("tokens", [id + step for id in ids for step in (-1, 0, 1)])
        if not (ids := [id for id in ids if id in stored]):
            return {}
        size, best = asked.shape[1], {}
        for id, signs in stored.items():
            bits = np.unpackbits(np.frombuffer(signs, np.uint8).reshape(-1, (size + 7) // 8), axis=1, count=size)
            best[id] = (bits.astype(np.float32) @ asked.T).max(0)
        own, before, after = (np.array([best.get(id + step, best[id]) for id in ids]) for step in (0, -1, 1))
        windows = own, np.maximum(own, before), np.maximum.reduce([own, before, after])
        return dict(zip(ids, map(Match, *(_standard(window.sum(1)) for window in windows)), strict=True))

    def alike(self, chances: dict[int, float], ids: list[int]) -> dict[int, float]:
        """How close each passage is to a blend of some of them. None gains by being like itself."""
        if not (stored := self._column("vector", ids)) or not self._read():
            return {}
        vectors = _unit(_vectors(stored.values()) - self._mean)
        shares = np.array([chances.get(id, 0) for id in stored], np.float32)
        return dict(zip(stored, _standard(vectors @ (shares @ vectors) - shares), strict=True))

    def _column(self, name: str, ids: list[int]) -> dict[int, bytes]:
        sql = f"SELECT id, {name} FROM vectors WHERE id IN (SELECT value FROM json_each(?)) AND length({name})"
        with closing(sqlite3.connect(self._uri, uri=True)) as db:
            return dict(db.execute(sql, [json.dumps(ids)]))

    def _times(self, vector: Any) -> Any:
        return np.concatenate([block @ vector for block in self._blocks])

    def _read(self) -> bool:
        """Whether there are any. They fill the last block first, as most come one by one."""
        before = self._last
        with closing(sqlite3.connect(self._uri, uri=True)) as db:
            cursor = db.execute("SELECT seq, id, vector FROM vectors WHERE seq > ? ORDER BY seq", [self._last])
            while rows := cursor.fetchmany(BLOCK - len(self._ids) % BLOCK):
                block = _vectors(row[2] for row in rows)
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


@lru_cache(maxsize=16)
def _asked(model: str, text: str) -> Meaning:
    return _model(model).embed(text)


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


def _vectors(stored: Iterable[bytes]) -> Any:
    return _unit(np.stack([np.frombuffer(data, np.float32) for data in stored]))


def _spread(scores: Any) -> Any:
    return 4 * scores.std() + 1e-6  # so that they run over about 1, as the ranker's other features do


def _standard(scores: Any) -> Any:
    return ((scores - scores.mean()) / _spread(scores)).tolist()


def handle(request: dict[str, Any]) -> Iterator[object]:
    if "passages" in request:
        meanings = (_model(request["model"]).embed(*passage) for passage in request["passages"])
        yield [[base64.b64encode(data).decode() for data in meaning.stored()] for meaning in meanings]
        return
    matrix = _matrix(request["index"], request["epoch"])
    if "chances" in request:
        yield list(matrix.alike(dict(request["chances"]), request["ids"]).items())
    elif "ids" in request:
        yield list(matrix.match(_asked(request["model"], request["text"]).tokens, request["ids"]).items())
    elif "text" in request:
        model, text = request["model"], request["text"]
        yield list(matrix.nearest(_asked(model, text).vector).items()) if _model(model).can_read(text) else []
    else:
        yield list(matrix.nearest(np.frombuffer(base64.b64decode(request["vector"]), np.float32)).items())


if __name__ == "__main__":
    serve(handle, IDLE_SECONDS)
