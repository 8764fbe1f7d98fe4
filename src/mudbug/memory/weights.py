"""The ranker's weights, written by `bench/fit_ranking.py`: each without an embedder, and with one."""

# Of `ranking.Features`.
WEIGHTS = {
    "terms": (1.02, 0.60),
    "bm25": (0.51, -0.37),
    "keywords": (1.06, 1.36),
    "any_keyword": (0.12, 0.03),
    "phrases": (0.51, 0.39),
    "context": (2.00, 2.00),
    "label": (2.16, 2.04),
    "before": (0.35, 0.06),
    "after": (0.21, -0.07),
    "answers": (1.78, 1.48),
    "two_before": (0.59, 0.31),
    "two_after": (-0.20, -0.29),
    "window": (1.99, 1.95),
    "part": (1.87, 1.20),
    "day": (4.16, 3.96),
    "day_squared": (0.66, 0.78),
    "tells_when": (0.24, 0.28),
    "answers_when": (1.46, 1.41),
    "question": (-0.43, -0.44),
    "length": (0.44, 0.74),
    "length_in_chinese": (-1.97, -2.22),
    "meaning": (0.00, 1.91),
    "meaning_before": (0.00, 0.32),
    "meaning_after": (0.00, 0.21),
    "meaning_part": (0.00, 1.22),
}

# Of `feedback.features`.
FEEDBACK = {
    "so_far": (1.06, 1.05),
    "shared_words": (1.77, 0.94),
    "near_days": (1.40, 1.49),
    "alike": (0.00, 0.91),
}
