"""A model's own chat template, reduced to the text around the last question and its answer."""

import json
import re
from datetime import date
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, merge_system_turn

_QUERY, _ANSWER = "\ufdd1", "\ufdd2"  # Unicode noncharacters, which real text does not hold
# Some templates print today's date, which would make the scores differ from day to day.
# transformers passes no function to a template, so the date is written into the template's text.
_FIXED_DAY = date(2025, 1, 1)
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


@lru_cache(maxsize=256)
def chat_frame(tokenizer: Any, turns: tuple[Message, ...]) -> tuple[str, str, str]:
    """The text before the query, between the query and the answer, and after the answer."""
    if not tokenizer.chat_template:
        raise CandidateError("This model has no chat template. Set `format: plain`.")
    turns = (*turns, Message("user", _QUERY), Message("assistant", _ANSWER))
    text = _render(tokenizer, turns)
    if turns[0].role == "system" and turns[0].content.strip() not in text:
        # The template refused or dropped the system role.
        text = _render(tokenizer, merge_system_turn(turns))
    opening, _, rest = text.rpartition(_QUERY)
    cue, found, ending = rest.partition(_ANSWER)
    if not found:
        raise CandidateError("The model's chat template refuses examples. Set `format: plain`.")
    return opening, cue, ending


def _render(tokenizer: Any, turns: tuple[Message, ...]) -> str:
    """Empty if the template refuses these turns."""
    template = _CLOCK.sub(
        lambda call: json.dumps(_FIXED_DAY.strftime(call[2]), ensure_ascii=False),
        tokenizer.get_chat_template(),
    )
    try:
        return str(
            tokenizer.apply_chat_template(
                [turn._asdict() for turn in turns],
                tokenize=False,
                enable_thinking=False,
                chat_template=template,
            )
        )
    except TemplateError:
        return ""
