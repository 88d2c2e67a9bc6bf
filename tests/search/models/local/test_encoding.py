"""Requests become exactly the ids that the tokenizer gives the whole text."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, Request
from promptsweep.search.models.local.encoding import Encoder
from promptsweep.search.prompts.prompt import Example, Prompt
from tests.tiny import CHAT_TEMPLATE, make_tokenizer

KINDS = ["bytes", "bytes+bos", "spaces", "spaces+bos", "openai-community/gpt2"]
PIECES = ["Review", ":", " ", "  ", "\n", "\n\n", "a fine film", "good", "-", "1", "é", "😀", "'s"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join)


@cache
def encoder(kind):
    if "/" in kind:
        return Encoder(AutoTokenizer.from_pretrained(kind))
    return Encoder(make_tokenizer(kind.split("+")[0], bos="+" in kind))


def prompt(template="Topic: {text}\nType: {label}", words=("good", "bad"), **keys):
    examples = [Example(fields={"text": "a fine film"}, label=word) for word in words]
    return Prompt(template=template, examples=examples, label_words={w: w for w in words}, **keys)


@pytest.mark.parametrize("kind", KINDS)
@given(
    opening=texts, queries=st.lists(texts, min_size=1, max_size=3), gap=st.sampled_from(["", " "])
)
def test_spliced_ids_are_those_of_the_whole_text(kind, opening, queries, gap):
    labels = (f"{gap}billing error", f"{gap}-1")
    request = Request("Start " + opening, queries, labels, "\n\nA")
    for query, question in zip(queries, encoder(kind).questions(request)):
        for label, tokens in zip(labels, question.labels):
            whole = encoder(kind).tokenizer(request.opening + query + label).input_ids
            assert tokens
            assert list(question.context + tokens) == whole


def test_a_token_that_spans_the_join_is_scored_with_the_label():
    gpt2 = encoder(KINDS[-1])
    (question,) = gpt2.questions(
        prompt("{text} Topic:{label}", ("-1", "x")).request([{"text": "a"}])
    )
    assert [gpt2.decode(label) for label in question.labels] == [":-1", ":x"]


def test_a_label_that_opens_another_is_scored_to_its_end():
    gpt2 = encoder(KINDS[-1])
    (question,) = gpt2.questions(prompt(words=("refund", "refund denied")).request([{"text": "a"}]))
    # In an example the separator comes before a word, where it is two tokens, not one.
    assert [gpt2.decode(label) for label in question.labels] == [" refund\n", " refund denied\n"]


def test_generation_after_a_blank_line_starts_as_a_word_would():
    gpt2 = encoder(KINDS[-1])
    (question,) = gpt2.questions(Request("a fine film It was good\n\n", [""]))
    assert list(question.context) == gpt2.tokenizer("a fine film It was good\n\nA").input_ids[:-1]


def test_labels_that_the_tokenizer_cannot_tell_apart_are_refused():
    with pytest.raises(CandidateError, match="cannot tell"):
        encoder("spaces").questions(prompt(words=("日", "本")).request([{"text": "a"}]))


@pytest.mark.parametrize("kind", ["bytes", KINDS[-1]])
def test_a_quoted_marker_stays_text_and_a_templates_marker_does_not(kind):
    found, marker = encoder(kind), encoder(kind).tokenizer.eos_token
    asked = prompt(separator=marker)
    (question,) = found.questions(asked.request([{"text": f"a {marker} b"}], found.quote))
    assert question.context.count(found.tokenizer.eos_token_id) == 2  # the two separators
    assert found.decode(question.context) == asked.render(text=f"a {marker} b")


@pytest.mark.parametrize("kind", KINDS[:4])
def test_chat_ids_are_those_of_the_answered_conversation(kind):
    found, asked = encoder(kind), prompt(format="chat", instruction="Sort it.")
    (question,) = found.questions(asked.request([{"text": "far too long"}]))
    for word, tokens in zip(asked.continuations, question.labels):
        turns = [*asked.render(text="far too long"), {"role": "assistant", "content": word}]
        whole = found.tokenizer.apply_chat_template(turns)["input_ids"]
        assert list(question.context + tokens) == whole[: len(question.context + tokens)]
        assert found.decode(tokens).strip() == word
    assert question.context.count(2) == ("bos" in kind)


def chat_context(template, examples=1):
    tokenizer = make_tokenizer()
    tokenizer.chat_template = template
    example = (Message("user", "x"), Message("assistant", "good"))
    turns = (Message("system", "Sort it."), *example * examples)
    found = Encoder(tokenizer)
    return found.decode(found.questions(Request(turns, ["y"], ("good", "bad")))[0].context)


def test_a_refused_system_role_moves_into_the_first_user_turn():
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    assert chat_context(refusal + CHAT_TEMPLATE).startswith("<|turn|>user\nSort it.\n\nx<|end|>")
    alone = chat_context(refusal + CHAT_TEMPLATE, examples=0)
    assert alone == "<|turn|>user\nSort it.\n\ny<|end|>\n<|turn|>assistant\n"


def test_thinking_is_turned_off():
    switch = "{% if enable_thinking is false %}/no_think{% endif %}"
    assert chat_context(switch + CHAT_TEMPLATE).startswith("/no_think")


def test_a_template_that_prints_the_date_prints_the_same_one_every_day():
    clock = "{% if strftime_now is defined %}{{ strftime_now('%d %b %Y') }}{% endif %}"
    assert chat_context(clock + CHAT_TEMPLATE).startswith("01 Jan 2025<|turn|>")
