"""Notices, from usage counts, a server that drops the start of a long prompt without a word.

A cut prompt ends up within one turn of the window, so one far below it is whole. A filler request
shows how much the server holds, and only prompts near that cost a second look.
"""

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message
from promptsweep.search.models.endpoint.api import Api
from promptsweep.search.models.endpoint.dialect import Context

_SLACK = 32  # tokens, for a turn's markers and a label


async def check_uncut(api: Api, context: Context, tokens: int) -> None:
    """Raises unless ``tokens``, as the server counted them, are all of ``context``."""
    turns = () if isinstance(context.opening, str) else context.opening
    # A token is at least a byte.
    reach = tokens + max((len(turn.content.encode()) for turn in turns), default=0) + _SLACK
    # Its size is a power of two, so that a few fillers serve every prompt.
    filler = Context(context.opening[:0], " x" * (1 << reach.bit_length()))
    held = await api.count(filler, lasting=True, tolerated=(CandidateError,))
    if held is None or reach <= held:  # None: the server refuses what does not fit
        return
    if await api.count(_lengthened(context)) <= tokens:
        raise CandidateError(
            f"The server cut the prompt to {tokens} tokens. Give it a longer context "
            "(Ollama: OLLAMA_CONTEXT_LENGTH), or use fewer examples."
        )


def _lengthened(context: Context) -> Context:
    """With one more word in the part that is dropped first, where it would go uncounted."""
    opening, query = context
    if isinstance(opening, str):
        return Context("x\n" + opening, query)
    for index, (role, content) in enumerate(opening):
        if role != "system":
            longer = Message(role, "x\n" + content)
            return Context((*opening[:index], longer, *opening[index + 1 :]), query)
    return Context(opening, "x\n" + query)
