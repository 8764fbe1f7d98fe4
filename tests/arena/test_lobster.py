from collections import Counter
from itertools import cycle, islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudbug.arena import ClawAgent, Deed, Intent, Prediction, State, Strategy, parse
from mudbug.arena.duel import duel
from mudbug.arena.grammar import ACTS
from mudbug.arena.judge import Scoreboard, came_true
from mudbug.arena.phrasing import Voice, phrasebook
from mudbug.arena.tree import MAX_DEPTH
from tests.arena.labelled import misreadings

both_languages = pytest.mark.parametrize("language", ["zh", "en"])


def replies(text, strategy):
    found = [reply for seed in range(60) if (reply := ClawAgent(seed).reply(text)).strategy is strategy]
    assert found
    return found


def test_labelled_sentences_are_read_rightly():
    assert misreadings("tuning")[0] == []
    wrong, total = misreadings("held-out")
    assert len(wrong) / total <= 0.05


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("我早就知道你会猜我要问你是谁", Prediction("I", Prediction("you", Deed("I", "ask", "你是谁")))),
        ("我覺得你會說‘你好’", Prediction("I", Deed("you", "say", "你好"))),
        ("我赌你猜不到我不会笑", Prediction("I", Prediction("you", Deed("I", "laugh", negated=True), negated=True))),
        ("I don’t think you’ll say ‘it’s over, pal’", Prediction("I", Deed("you", "say", "it’s over, pal"), True)),
        ("我猜你会说“我猜你会笑”", Prediction("I", Deed("you", "say", "我猜你会笑"))),
        ("I bet you'll guess wrong", Prediction("I", Deed("you", "do", "guess wrong"))),
        ("他猜你会笑", None),
        ("我猜你是学生", None),
        ("are you gonna laugh", None),
    ],
)
def test_a_prediction_becomes_a_tree(text, tree):
    assert parse(text).tree == tree


def test_nesting_past_the_limit_is_only_a_remark():
    assert parse("我猜你猜" * (MAX_DEPTH // 2) + "我会笑").depth == MAX_DEPTH
    assert parse("我猜你猜" * 5000 + "我会笑").intent is Intent.META_COMMENT


@pytest.mark.parametrize(
    ("text", "ending"),
    [("我猜你要问我是谁", "我会问你是谁"), ("I bet you'll ask who I am", "I'd ask who you are"),
     ("我猜你会说“我爱你”", "我会说“我爱你”"), ("i bet you'll pinch me", "I'd pinch you")],
)  # fmt: skip
def test_a_counter_turns_pronouns_but_not_quotations(text, ending):
    assert all(ending in reply.text for reply in replies(text, Strategy.COUNTER))


@st.composite
def trees(draw, language):
    who = draw(st.sampled_from(["I", "you"]))
    words = {"zh": ["你是谁", "夹我的手"], "en": ["who you are", "pinch my hand"]}[language]
    deeds = [(act, "") for act in ACTS] + [("ask", words[0]), ("do", words[1])]
    deeds += [("say", quote) for quote in phrasebook(language)["quotes"]]
    that = Deed(who, *draw(st.sampled_from(deeds)), draw(st.booleans()))
    parties = draw(st.lists(st.sampled_from(["I", "you"]), max_size=MAX_DEPTH - 2))
    for party in [*parties, *(["you"] if who == "I" else []), "I"]:
        that = Prediction(party, that, draw(st.booleans()))
    return that


@both_languages
@given(data=st.data(), seed=st.integers(), hindsight=st.booleans())
def test_any_tree_can_be_said_and_read_back(language, data, seed, hindsight):
    tree, voice = data.draw(trees(language)), Voice(language, Random(seed))
    text = voice.line("counter" if hindsight else "predict", claim=voice.predict(tree, hindsight=hindsight), depth=3)
    assert parse(text).tree == tree, text
    assert tree.turned().turned() == tree


@both_languages
@pytest.mark.parametrize("seed", range(4))
def test_every_line_of_a_duel_means_what_it_says(language, seed):
    turns = list(islice(duel(Scoreboard(), seed, language), 1000))
    for turn in turns:
        reading = parse(turn.reply.text)
        assert (reading, reading.tree, reading.language) == (turn.reply.reading, turn.reply.tree, language)
        if turn.reply.strategy is Strategy.FULFILL:
            assert [verdict.hit for verdict in turn.verdicts] == [True], turn.reply.text
        if turn.reply.strategy is Strategy.BREAK:
            assert reading.intent is Intent.META_COMMENT, turn.reply.text
    assert {turn.reply.state for turn in turns} == set(State)
    assert {turn.reply.strategy for turn in turns} == set(Strategy)
    assert len({turn.reply.text for turn in turns[:200]}) > 160


@given(
    st.lists(st.lists(st.sampled_from([*"我你猜会不说问的“”'，?{} \0", "预判", "I ", "you", "'ll ", "bet ", "say "])))
)
def test_no_line_upsets_a_lobster(lines):
    lobster = ClawAgent(1)
    for line in lines:
        assert lobster.reply("".join(line)).text


def test_it_answers_each_player_in_their_language():
    lobster = ClawAgent(3)
    for text, speaker, language in [("hello", "a", "en"), ("你好", "b", "zh"), ("👍", "a", "en"), ("666", "b", "zh")]:
        assert parse(lobster.reply(text, speaker).text).language == language


def test_that_means_the_lobsters_own_last_prediction():
    for seed in range(20):
        lobster = ClawAgent(seed)
        opening, reply = lobster.open(), lobster.reply("我预判了你的预判")
        if reply.strategy is Strategy.COUNTER:
            assert reply.tree == Prediction("I", Prediction("you", opening.tree))
            return
    pytest.fail("it never countered")


def test_a_strategy_just_used_is_less_likely():
    runs = [[lobster.reply("天空是蓝色的").strategy for _ in range(2)] for lobster in map(ClawAgent, range(1500))]
    after = {first: Counter(b for a, b in runs if a is first) for first in (Strategy.PREDICT, Strategy.RESPOND)}
    share = {first: counts[Strategy.RESPOND] / counts.total() for first, counts in after.items()}
    assert share[Strategy.RESPOND] < share[Strategy.PREDICT] / 1.5


@pytest.mark.parametrize(
    ("words", "line", "hit"),
    [
        ("666", "太666了", True),
        ("ok", "OK啦", True),
        ("hi", "(hi👋)", True),
        ("hi", "this", False),
        ("？", "啊?", True),
    ],
)
def test_a_quotation_counts_beside_chinese_and_symbols_but_not_inside_a_word(words, line, hit):
    assert came_true(Prediction("I", Deed("you", "say", words)), parse(line)) is hit


def hit_rate(lines, learning):
    lobster, bet, results = ClawAgent(5), None, []
    for turn, text in enumerate(islice(cycle(lines), 600)):
        if bet:
            results.append(came_true(bet, parse(text)))
        bet = lobster.reply(text, "regular" if learning else f"stranger {turn}").tree
    return sum(results) / len(results)


@pytest.mark.parametrize("lines", [["哈哈", "为什么", "吃饭去"], ["ok", "ok", "pizza time", "why?", "lol"]])
def test_learning_habits_beats_guessing(lines):
    assert hit_rate(lines, learning=True) > 0.9
    assert hit_rate(lines, learning=False) < 0.2


def test_bets_are_settled_by_their_target_and_deeper_hits_score_more():
    board = Scoreboard()

    def say(speaker, text, to=None):
        return [(verdict.predictor, verdict.points) for verdict in board.hear(speaker, parse(text), to)]

    assert say("a", "我猜你会笑", to="b") == say("c", "哈哈") == []
    assert say("b", "哈哈哈") == [("a", 2)]
    assert say("a", "I bet you'll guess I'll say hi") == say("a", "go on") == []
    assert say("b", "you're gonna say 'Hi!'") == [("a", 4)]
    assert say("a", "this is nothing") == [("b", 0)]
    assert say("a", "我猜你不会道歉") + say("b", "天空是蓝色的") == [("a", 1)]
    assert (board.scores["a"], board.record.holder, board.record.depth) == (7, "a", 2)
