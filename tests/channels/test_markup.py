from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudbug.channels import parts
from mudbug.channels.markup import HTML, MARKDOWN, PLAIN, utf16_units
from mudbug.channels.splitting import split

FAMILY, FLAGS = "👨‍👩‍👧", "🇨🇳🇬🇧"
PIECES = [
    "word ",
    "小龙虾。",
    FAMILY,
    FLAGS,
    "👍🏽",
    "é",
    "**",
    "*",
    "`",
    "\n```\n",
    "\n",
    "\n\n",
    "\n> ",
    "\n- ",
    "<b>",
    "&",
    "[a](https://a.invalid) ",
]


def whole(markdown, markup):
    return "|".join(text for text, _ in split(markdown, markup, 4000))


@pytest.mark.parametrize(
    ("markdown", "markup", "expected"),
    [
        ("# Title\n\n**a *b*** <i>x</i>", HTML, "<b>Title</b>\n\n<b>a <i>b</i></b> &lt;i&gt;x&lt;/i&gt;"),
        ("**要点：**正文", HTML, "<b>要点：</b>正文"),
        ("| Item | Cost |\n|-|-|\n| Tea | 3 |", MARKDOWN, "**Item | Cost**\nTea | 3"),
        ("3. one\n   - inner\n4. two", PLAIN, "3. one\n    • inner\n4. two"),
        ("![a crayfish](https://a.invalid/c.png)", PLAIN, "a crayfish (https://a.invalid/c.png)"),
        ("[notes](output/notes.md)", HTML, "notes (output/notes.md)"),
        ("snake_case at https://a.invalid/a_b", MARKDOWN, "snake\\_case at https://a.invalid/a_b"),
        ("Up[^1].\n\n[^1]: 农业部\n[2]: https://a.invalid", PLAIN, "Up[^1].\n\n[^1]: 农业部\n[2]: https://a.invalid"),
        ("````\n```\n````", MARKDOWN, "````\n```\n````"),
    ],
)
def test_markdown_is_written_in_each_markup(markdown, markup, expected):
    assert whole(markdown, markup) == expected


def test_a_cut_falls_before_code_that_fits_and_reopens_code_that_does_not():
    code = "```py\n" + "x = 1\n\n" * 4 + "x = 2\n```"
    assert [text for text, _ in split(f"{'Words. ' * 5}\n\n{code}", MARKDOWN, 60)] == ["Words. " * 4 + "Words.", code]
    assert all(text.startswith("```py\n") and text.endswith("\n```") for text, _ in split(code, MARKDOWN, 30))


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join), st.integers(200, 300))
def test_parts_fit_are_well_formed_and_lose_nothing(markdown, limit):
    def letters(limit):
        found = [text for text, _ in split(markdown, HTML, limit, utf16_units)]
        assert all(utf16_units(text) <= limit for text in found)
        texts = ["".join(ElementTree.fromstring(f"<x>{text}</x>").itertext()) for text in found]
        assert all(
            text.count("\u200d") == 2 * text.count(FAMILY) and text.count("🇨") == text.count("🇨🇳") for text in texts
        )
        return "".join("".join(texts).split())

    assert letters(limit) == letters(10**6)


@pytest.mark.parametrize("emoji", [FAMILY, "🇨🇳", "👍🏽", "e\u0301", "❤️"])
def test_a_run_of_emoji_is_cut_between_them(emoji):
    found = [text for text, _ in split(emoji * 100, PLAIN, 51, utf16_units)]
    assert "".join(found) == emoji * 100 and not any(text.replace(emoji, "") for text in found)


def test_directives_are_taken_out_except_in_code():
    code = "```\nMEDIA:a.txt\n```\n`[[reply_to:9]]`"
    reply = parts.read(f"[[reply_to:42]]Hi ![chart](out/c%201.png)\nMEDIA: `b.pdf`\nMEDIA:https://a.invalid/x\n{code}")
    assert reply == parts.Reply(f"Hi chart\n\nhttps://a.invalid/x\n{code}", ["out/c 1.png", "b.pdf"], "42")
