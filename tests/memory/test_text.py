from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudbug.memory.dates import spans
from mudbug.memory.passages import MAX_CHARACTERS, parts
from mudbug.text import keywords, terms

TODAY = date(2026, 2, 11)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("上周做了什么", "2026-02-02", "2026-02-08"),
        ("上周五", "2026-02-06", "2026-02-06"),
        ("上个月", "2026-01-01", "2026-01-31"),
        ("去年十二月二十三号", "2025-12-23", "2025-12-23"),
        ("2024年2月底", "2024-02-21", "2024-02-29"),
        ("三天前", "2026-02-08", "2026-02-08"),
        ("大前天", "2026-02-08", "2026-02-08"),
        ("2025年3月", "2025-03-01", "2025-03-31"),
        ("3月到5月", "2026-03-01", "2026-05-31"),
        ("last March", "2025-03-01", "2025-03-31"),
        ("last January", "2026-01-01", "2026-01-31"),
        ("last Wednesday", "2026-02-04", "2026-02-04"),
        ("two weeks ago", "2026-01-26", "2026-02-01"),
        ("on 5th of May, 2023", "2023-05-05", "2023-05-05"),
        ("Oct 3, 2023", "2023-10-03", "2023-10-03"),
        ("2025/3/5", "2025-03-05", "2025-03-05"),
    ],
)
def test_dates_as_people_say_them(text, first, last):
    assert spans(text, TODAY)[-1] == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("text", ["May I ask?", "2月31日", "13月", "the market"])
def test_what_is_no_date(text):
    assert spans(text, TODAY) == []


def test_forms_of_a_word_are_one_term():
    assert terms("Ana's Café bought ＪＡＶＡ running") == terms("ana cafe buys java runs")
    assert keywords("我的猫，打疫苗 ok") == {"猫", "打疫", "疫苗"}


@given(st.lists(st.sampled_from(["# h", "- a", "  - b", "|x|y|", "", "长句。" * 300, "word " * 20, "```", "\t"])))
def test_passages_are_verbatim_and_know_their_line(lines):
    text = "\n".join(lines)
    for passage in (passage for part in parts("note.md", text) for passage in part.passages):
        assert 0 < len(passage.text) <= MAX_CHARACTERS
        assert passage.text in "\n".join(lines[passage.line - 1 :])
