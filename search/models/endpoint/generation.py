"""Sampled continuations of plain text, from the completions API or else from a chat model."""

from functools import partial

from promptsweep.search.models.base import Completion, Message, Sampling
from promptsweep.search.models.endpoint.dialect import Context
from promptsweep.search.models.endpoint.discovery import Support
from promptsweep.search.values import digest

_CONTINUE = Message(
    "system",
    "Continue the user's text from exactly where it stops, in the same format. Reply with the "
    "continuation only: do not repeat the text or comment on it.",
)
# Limits of the OpenAI API.
_MAX_STOPS = 4
_MAX_TEMPERATURE = 2.0


async def continue_text(
    support: Support, chat: bool, text: str, sampling: Sampling, draw: int
) -> Completion:
    """``draw`` tells apart samples of the same text, which one seed would make equal."""
    stops = sampling.stop[:_MAX_STOPS]
    send = partial(
        support.api.ask,
        lambda reply: (reply.text, reply.finished),
        about=draw,
        tokens=sampling.max_tokens,
        temperature=min(sampling.temperature, _MAX_TEMPERATURE),
        top_k=sampling.top_k or -1,
        seed=int(digest([sampling.seed, text, draw])[:7], 16),
        stop=stops or None,
    )
    if not chat and text.endswith("\n\n"):
        # GPT-2 has one token for a blank line that ends a text, and writes no word after it. So
        # the model writes the last line break itself, which must not stop it.
        visible = [stop for stop in stops if stop.strip()]
        new, finished = await send(Context("", text[:-1]), stop=visible or None)
        new = new.lstrip("\n")
    elif not chat:
        new, finished = await send(Context("", text))
    elif support.method == "next-token":
        # A model continues its own answer far better than it obeys a request to continue.
        new, finished = await send(Context((), "Write a long list of varied examples."), text)
        new = new.removeprefix(text)
    else:
        new, finished = await send(Context((_CONTINUE,), text))
        new = _as_continuation(text, new)
    cuts = [new.index(stop) for stop in sampling.stop if stop in new]
    return Completion(new[: min(cuts)], True) if cuts else Completion(new, finished)


def _as_continuation(text: str, answer: str) -> str:
    """A chat model starts its answer with no space, and often with the last line again."""
    answer = answer.lstrip().removeprefix(text.rpartition("\n")[2].strip()).lstrip()
    return answer if text[-1:].isspace() else " " + answer
