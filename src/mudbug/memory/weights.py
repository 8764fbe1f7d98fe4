"""Written by `bench/fit_ranking.py`: each weight by words alone, with vectors, and with tokens too."""

# Of `ranking.Features`.
WEIGHTS = {
    "terms": (1.02, 0.82, 0.30),
    "bm25": (0.51, -0.15, 0.15),
    "keywords": (1.06, 0.97, 0.32),
    "any_keyword": (0.12, 0.04, 0.05),
    "phrases": (0.51, 0.40, 0.31),
    "context": (2.00, 2.00, 2.00),
    "label": (2.16, 2.11, 2.04),
    "before": (0.35, -0.18, -0.64),
    "after": (0.21, 0.06, -0.03),
    "answers": (1.78, 1.42, 1.46),
    "two_before": (0.59, 0.27, 0.43),
    "two_after": (-0.20, -0.18, 0.07),
    "window": (1.99, 1.82, 1.24),
    "part": (1.87, 1.17, 1.10),
    "day": (4.16, 4.01, 3.93),
    "day_squared": (0.66, 0.80, 0.80),
    "tells_when": (0.24, 0.22, 0.08),
    "answers_when": (1.46, 1.38, 1.30),
    "question": (-0.43, -0.38, -0.39),
    "length": (0.44, 0.82, 0.59),
    "length_in_chinese": (-1.97, -2.26, -2.33),
    "meaning": (0.00, 2.08, 0.19),
    "meaning_before": (0.00, 0.18, 0.00),
    "meaning_after": (0.00, -0.03, -0.07),
    "meaning_part": (0.00, 1.21, 0.79),
    "tokens": (0.00, 0.00, 1.08),
    "tokens_with_before": (0.00, 0.00, 1.65),
    "tokens_with_both": (0.00, 0.00, 1.14),
}

# Of `feedback.features`.
FEEDBACK = {
    "so_far": (1.06, 1.06, 1.07),
    "shared_words": (1.77, 1.12, 1.26),
    "near_days": (1.40, 1.67, 1.56),
    "alike": (0.00, 0.84, 0.74),
}
