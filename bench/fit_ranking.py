"""Fit the ranker's weights on the tuning half of some cases files, and write `memory/weights.py`.

    .venv/bin/python -m bench.fit_ranking CASES.json... [--en MODEL] [--zh MODEL]

A model is a name or a folder, as in `memory.embedding_model`. It prints the recall on each tuning case when the others
alone are fitted: judge a feature by that, and never by the cases that `bench.recall` measures.
"""

import argparse
import statistics
import tempfile
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.recall import BUDGETS, language, load
from mudbug.memory import feedback, weights
from mudbug.memory.candidates import THOROUGH, Candidates, Query
from mudbug.memory.encoders import CHINESE, ENGLISH
from mudbug.memory.index import Index
from mudbug.memory.passages import parts
from mudbug.memory.ranking import Features, rank, within
from mudbug.memory.vectors import Matrix, Model

COLUMNS = ("words", "vectors", "tokens")
PRIORS = {"context": 2.0, "so_far": 1.0}  # notes have headings and tables, which the cases lack

HEADER = '''"""Written by `bench/fit_ranking.py`: each weight by words alone, with vectors, and with tokens too."""
'''


class Question(NamedTuple):
    language: str
    index: Index
    matrix: Matrix | None
    query: Query
    found: Candidates
    evidence: list[str]

    def first_stage(self):
        features, ids = Features(self.index, self.query, self.found), self.found.ids
        return self._example([features.of(id) for id in ids], [features.rows[id].text for id in ids])

    def second_stage(self):
        ranked, alike = self._ranked()
        return self._example(feedback.features(self.index, self.query, ranked, alike), [r.hit.text for r in ranked])

    def recall(self):
        hits = within(feedback.rerank(self.index, self.query, *self._ranked()), BUDGETS[self.language])
        return statistics.mean(any(part in hit.text for hit in hits) for part in self.evidence)

    def _ranked(self):
        ranked = rank(self.index, self.query, Features(self.index, self.query, self.found))
        return ranked, self.matrix.alike(feedback.leaders(ranked), [one.id for one in ranked]) if self.matrix else {}

    def _example(self, rows, texts):
        """The features' names, their values for each candidate, and which candidates are evidence."""
        right = np.array([any(part in text for part in self.evidence) for text in texts], float)
        if right.any():
            return list(rows[0]), np.array([list(row.values()) for row in rows], float), right / right.sum()
        return None


def indexed(case, file, model):
    index = Index(file)
    for path, text in case["notes"].items():
        sum(index.replace(path, parts(path, text)))
    index.clear_vectors("model")
    passages = index.unembedded("model", index.size)
    index.add_vectors("model", [(id, text, *model.embed(text, before).stored()) for id, text, before in passages])
    return case, index, Matrix(str(file), ""), model


def questions(column, case, index, matrix, model):
    for question in case["questions"]:
        query = Query(question["query"], date.today())  # noqa: DTZ011
        meaning = model.embed(query.text)
        query.similar = matrix.nearest(meaning.vector) if column != "words" else {}
        found = Candidates(index, query, THOROUGH)
        query.matches = matrix.match(meaning.tokens, found.ids) if column == "tokens" else {}
        yield Question(language(case), index, matrix if query.similar else None, query, found, question["evidence"])


def fit(examples):
    """Softmax over each question's candidates, with a ridge towards the priors, by Newton's method."""
    examples = list(filter(None, examples))
    names = examples[0][0]
    prior = np.array([PRIORS.get(name, 0.0) for name in names])
    found = prior.copy()
    for _ in range(15):
        gradient, hessian = found - prior, np.eye(len(found))
        for _, features, right in examples:
            scores = features @ found
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            mean = chances @ features
            gradient += mean - right @ features
            hessian += (features.T * chances) @ features - np.outer(mean, mean)
        step = np.linalg.solve(hessian, gradient)
        found -= step / max(1, np.abs(step).max())
    return dict(zip(names, found, strict=True))


def train(cases):
    """Both stages. The product's own tables are changed, as the second stage stands on the first."""
    everything, fitted = [question for case in cases for question in case], {}
    for name, stage in (("WEIGHTS", Question.first_stage), ("FEEDBACK", Question.second_stage)):
        fitted[name] = fit(map(stage, everything))
        getattr(weights, name).update({feature: (value,) * len(COLUMNS) for feature, value in fitted[name].items()})
    return fitted


def cross_validate(title, cases):
    shares = {}
    for left_out in cases:
        train([case for case in cases if case is not left_out])
        shares.setdefault(left_out[0].language, []).extend(question.recall() for question in left_out)
    print(title, *(f"{name} {100 * statistics.mean(some):.1f}" for name, some in shares.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--en", default=ENGLISH)
    parser.add_argument("--zh", default=CHINESE)
    options, columns = parser.parse_args(), []
    tuning = [case for path in options.cases for case in load(path, tuning=True)]
    with tempfile.TemporaryDirectory() as folder:
        models = {name: Model(Path(folder), getattr(options, name)) for name in set(map(language, tuning))}
        ready = [indexed(case, Path(folder, f"{at}.db"), models[language(case)]) for at, case in enumerate(tuning)]
        for column in COLUMNS:
            cases = [list(questions(column, *one)) for one in ready]
            cross_validate(column, cases)
            columns.append(train(cases))
    text = HEADER
    for name, stage in (("WEIGHTS", "ranking.Features"), ("FEEDBACK", "feedback.features")):
        table = {key: ", ".join(f"{column[name][key]:.2f}" for column in columns) for key in columns[0][name]}
        rows = "".join(f'    "{key}": ({values}),\n' for key, values in table.items())
        text += f"\n# Of `{stage}`.\n{name} = {{\n{rows}}}\n"
    Path(weights.__file__).write_text(text)


if __name__ == "__main__":
    main()
