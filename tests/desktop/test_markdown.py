from hypothesis import given
from hypothesis import settings as tuned
from hypothesis import strategies as st

from mudbug.desktop.markdown import Draft, Prose, blocks

PIECES = ["word " * 40, "\n", "\n\n", "\r\n", "\u2028", "- ", "1. ", "```\n", "> ", "| a |\n|---|\n", "# ", "    "]


def flat(found):
    return "".join(block.html if isinstance(block, Prose) else f"[{block.text}]" for block in found)


@tuned(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), min_size=60, max_size=90))
def test_a_stream_is_drawn_as_the_whole_text_would_be(pieces):
    draft = Draft()
    for piece in pieces:
        draft.text += piece
        shown = draft.blocks()
    assert flat(shown) == flat(blocks(draft.text))


def test_footnotes_and_numbered_sources_stay():
    lines = ["Up[^1] and [2].", "", "[^1]: 农业部", "[2]: https://a.invalid"]
    html = flat(blocks("\n".join(lines)))
    assert [line for line in lines if line not in html] == []
