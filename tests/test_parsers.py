import pytest

from mudbug.channels import parts
from mudbug.files import without_comments
from tests.parsers import PARSERS, read, scrambles


@pytest.mark.parametrize("name", PARSERS)
def test_scrambled_input_is_read_or_refused_with_a_reason(name):
    assert sum(read(name, text) for text in scrambles(name, 1000, seed=1)), "none got past the first check"


def test_a_media_line_that_names_nothing_sends_nothing():
    assert parts.read("Here:\nMEDIA: ''").files == []


def test_a_comment_that_is_never_closed_hides_nothing():
    assert without_comments("<!-- open\nKeep this. <!-- not this -->") == "<!-- open\nKeep this. "
