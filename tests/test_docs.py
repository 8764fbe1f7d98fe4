"""The manual's links, commands and settings exist. `test_examples` runs them."""

import re
import runpy
import shlex

import click
import pytest

from mudbug.cli.main import mudbug
from mudbug.config.parse import Source, parse
from mudbug.home import Home
from tests.harness import ROOT, TOKEN

PAGES = {str(page.relative_to(ROOT)): page.read_text() for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def test_the_reference_is_current():
    page = runpy.run_path(ROOT / "scripts/reference.py")["page"]()
    assert page.splitlines() == PAGES["docs/reference.md"].splitlines(), "run scripts/reference.py"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_page_is_listed_in_both_readmes():
    for readme in ("README.md", "README.zh.md"):
        assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in PAGES[readme]] == []


def test_settings_in_examples_are_valid(tmp_path):
    shown = [text for page in PAGES for text in examples(page, "toml") if "[project" not in text]
    assert len(shown) > 5
    for text in shown:
        variables = "".join(f"{name}=1234:a-long-enough-secret\n" for name in re.findall(r"\$\{(\w+)\}", text))
        parse(Source(text, variables), Home(tmp_path), TOKEN)


def test_commands_in_examples_exist_and_take_those_options():
    lines = [line for page in PAGES for text in examples(page, "sh") for line in text.splitlines()]
    shown = [shlex.split(line, comments=True)[1:] for line in lines if re.match("mudbug |scripts/run ", line)]
    assert len(shown) > 15
    for words in shown:
        context = click.Context(mudbug)
        while words and isinstance(context.command, click.Group) and not words[0].startswith("-"):
            _, command, words = context.command.resolve_command(context, words)
            context = click.Context(command, context)
        context.command.make_parser(context).parse_args(words)


def test_commands_named_in_prose_exist():
    named = {words for page in PAGES.values() for words in re.findall(r"`mudbug ([a-z]+(?: [a-z]+)?)[ `]", page)}
    assert len(named) > 30
    for first, *rest in map(str.split, named):
        command = mudbug.get_command(None, first)
        assert command, first
        assert not (rest and isinstance(command, click.Group)) or rest[0] in command.commands, (first, rest)
