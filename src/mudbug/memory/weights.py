"""The ranker's weights, written by `bench/fit_ranking.py`."""

# A feature of `ranking.Features`: its weight without an embedder, and with one.
WEIGHTS = {
    "terms": (0.46, 0.44),
    "bm25": (0.55, 0.49),
    "keywords": (1.61, 0.77),
    "any_keyword": (0.17, 0.08),
    "phrases": (0.52, 0.60),
    "context": (2.00, 2.00),
    "label": (2.32, 2.35),
    "before": (0.38, -0.03),
    "after": (0.26, -0.04),
    "answers": (1.75, 1.44),
    "two_before": (0.60, 0.28),
    "two_after": (-0.12, -0.17),
    "window": (2.01, 2.02),
    "part": (1.93, 1.59),
    "day": (4.18, 4.15),
    "day_squared": (0.75, 0.66),
    "tells_when": (0.26, 0.30),
    "answers_when": (1.51, 1.46),
    "question": (-0.47, -0.46),
    "length": (-0.25, 0.15),
    "meaning": (0.00, 1.94),
    "meaning_before": (0.00, 1.15),
    "meaning_after": (0.00, 0.56),
}
