"""Fit the ranker's weights on the tuning half of some cases files, and write `memory/weights.py`.

    .venv/bin/python -m bench.fit_ranking CASES.json...

The weights for use with an embedder start from the others. In fitting them, only the English cases get vectors.
"""

import sys
import tempfile
from datetime import date
from pathlib import Path

import numpy as np

from bench.recall import language, load
from mudbug.memory import weights
from mudbug.memory.candidates import THOROUGH, Candidates, Query
from mudbug.memory.encoders import ENGLISH
from mudbug.memory.index import Index
from mudbug.memory.passages import parts
from mudbug.memory.ranking import Features
from mudbug.memory.vectors import NEAREST, Model

PRIORS = {"context": 2.0}  # notes have headings and tables, which the cases lack

HEADER = '''"""The ranker's weights, written by `bench/fit_ranking.py`."""

# A feature of `ranking.Features`: its weight without an embedder, and with one.
WEIGHTS = {
'''


def examples(case, model=None):
    """For each question, its candidates' features, and which of them are evidence."""
    with tempfile.TemporaryDirectory() as folder:
        index = Index(Path(folder) / "index.db")
        for path, text in case["notes"].items():
            sum(index.replace(path, parts(path, text)))
        index.commit()
        texts = dict(index.db.execute("SELECT id, text FROM passages"))
        ids, vectors = list(texts), np.array([model.embed(text) for text in texts.values()] if model else [])
        for question in case["questions"]:
            query = Query(question["query"], date.today())  # noqa: DTZ011
            if model:
                cosines = vectors @ model.embed(query.text)
                query.similar = {ids[at]: float(cosines[at]) for at in np.argsort(-cosines)[:NEAREST]}
            found = Candidates(index, query, THOROUGH, lambda _: True)
            features = Features(index, query, found)
            right = np.array([any(part in texts[id] for part in question["evidence"]) for id in found.ids], float)
            if right.any():
                rows = [features.of(id) for id in found.ids]
                yield list(rows[0]), np.array([list(row.values()) for row in rows], float), right / right.sum()


def fit(questions, prior):
    """Softmax over each question's candidates, with a ridge towards the priors, by Newton's method."""
    found = prior.copy()
    for _ in range(15):
        gradient, hessian = found - prior, np.eye(len(found))
        for _, features, right in questions:
            scores = features @ found
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            mean = chances @ features
            gradient += mean - right @ features
            hessian += (features.T * chances) @ features - np.outer(mean, mean)
        step = np.linalg.solve(hessian, gradient)
        found -= step / max(1, np.abs(step).max())
    return found


def main():
    cases = [case for path in sys.argv[1:] for case in load(path, tuning=True)]
    plain = [example for case in cases for example in examples(case)]
    with tempfile.TemporaryDirectory() as folder:
        model = Model(Path(folder), ENGLISH)
        embedded = [example for case in cases for example in examples(case, model if language(case) == "en" else None)]
    names = plain[0][0]
    by_words = fit(plain, np.array([PRIORS.get(name, 0.0) for name in names]))
    rows = zip(names, by_words, fit(embedded, by_words), strict=True)
    lines = "".join(f'    "{name}": ({without:.2f}, {with_one:.2f}),\n' for name, without, with_one in rows)
    Path(weights.__file__).write_text(f"{HEADER}{lines}}}\n")


if __name__ == "__main__":
    main()
