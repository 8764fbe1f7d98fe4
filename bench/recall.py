"""The share of the evidence that memory search returns, through a real gateway's HTTP API.

    .venv/bin/python -m bench.recall CASES.json [--embedder all-MiniLM-L6-v2] [--tuning]

A cases file is a list of {"id", "notes": {path: Markdown}, "questions": [{"query", "evidence": [substring]}]}.
The first case, the third and so on are for tuning (`bench.fit_ranking`); the others are measured.
"""

import argparse
import json
import statistics
import tempfile
from contextlib import contextmanager
from pathlib import Path

from mudbug.core.scope import language_of
from tests.fakes.model import ScriptedModel
from tests.harness import Gateway

BUDGETS = {"en": 4000, "zh": 1000}  # characters


def load(path, tuning):
    return json.loads(Path(path).read_text())[0 if tuning else 1 :: 2]


def language(case):
    return language_of(" ".join(question["query"] for question in case["questions"]))


@contextmanager
def gateway_with(notes, embedder="none"):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        gateway = Gateway(Path(folder), model).configure(memory={"embedding_model": embedder})
        for path, text in notes.items():
            (gateway.workspace / path).parent.mkdir(parents=True, exist_ok=True)
            (gateway.workspace / path).write_text(text)
        try:
            status = gateway.start().request("POST", "/api/memory/reindex", timeout=None).json()
            assert status["problems"] == [], status
            yield gateway
        finally:
            gateway.close()


def shares(case, embedder):
    with gateway_with(case["notes"], embedder) as gateway:
        for question in case["questions"]:
            found = gateway.get("/api/memory/search", q=question["query"], budget=BUDGETS[language(case)])["results"]
            assert sum(len(hit["text"]) for hit in found) <= BUDGETS[language(case)]
            yield statistics.mean(any(part in hit["text"] for hit in found) for part in question["evidence"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases")
    parser.add_argument("--embedder", default="none")
    parser.add_argument("--tuning", action="store_true", help="measure the tuning cases instead")
    options = parser.parse_args()
    found = [share for case in load(options.cases, options.tuning) for share in shares(case, options.embedder)]
    error = statistics.stdev(found) / len(found) ** 0.5
    print(f"{100 * statistics.mean(found):.1f} ± {100 * error:.1f} over {len(found)} questions")


if __name__ == "__main__":
    main()
