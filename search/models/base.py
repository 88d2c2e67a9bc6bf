"""What the method asks of a language model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.settings import Dtype
from promptsweep.search.values import Array, Flags, Vectors

Format = Literal["plain", "chat"]


class Message(NamedTuple):
    role: str
    content: str


def merge_system_turn(turns: Sequence[Message]) -> tuple[Message, ...]:
    """For a model without a system role: that turn's text opens the first user turn."""
    if turns[0].role != "system":
        return tuple(turns)
    return (Message("user", f"{turns[0].content}\n\n{turns[1].content}"), *turns[2:])


@dataclass(frozen=True)
class Request:
    """Many contexts with one opening: ``opening + query``, or the turns and then a user turn."""

    opening: str | tuple[Message, ...]
    queries: Sequence[str]
    labels: tuple[str, ...] = ()
    ending: str = ""  # the plain text after a label, which tells `refund` from `refund denied`


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    stop: tuple[str, ...]
    seed: int
    temperature: float = 1.0
    top_k: int = 0  # 0 keeps the whole vocabulary
    no_repeat_ngram: int = 0  # 0 bans nothing


class Completion(NamedTuple):
    text: str  # without the stop text
    finished: bool  # False when it ran into max_tokens


class Answer(NamedTuple):
    """All that a model tells about one request."""

    log_p: Array  # [queries, labels], not normalised; a row of -inf is an abstention
    bounded: Flags | None = None  # [queries, labels]: where log_p is only an upper bound
    states: Vectors | None = None  # [queries, size]: hidden states, when asked for


class Model(Protocol):
    """Every back end follows this. The protocols below it are what else one may offer."""

    identity: str
    """Changes when the weights, precision or scoring method do. A study admits one identity."""

    dtype: Dtype
    """The precision in use; `auto` where it is not known."""

    window: int | None
    """The context length in tokens, where it is known."""

    formats: tuple[Format, ...]
    """The prompt formats that it can score."""

    usage: Counter[str]
    """Running totals, such as requests paid for. Each task stores its share."""

    batch: int
    """How many candidates' requests are worth passing to one ``score`` call."""

    def quote(self, text: str) -> str:
        """``text`` in a form in which the model's control markers stay ordinary text."""

    def lengths(self, request: Request) -> list[int]:
        """For each query, the tokens of window that its context and longest label take."""

    def label_tokens(self, request: Request) -> list[list[str]]:
        """The pieces scored for each label after the first query, for people to read."""

    def score(self, requests: Sequence[Request]) -> list[Array]:
        """For each request, log P(label | context) as [queries, labels], not normalised."""

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        """One sampled continuation of each plain-text context."""


@runtime_checkable
class Detailed(Protocol):
    """A model that tells more than the scores, from the same pass."""

    def answer(self, requests: Sequence[Request], states: bool = False) -> list[Answer]:
        """As `score`. One that has hidden states says so with `gives_states = True`."""


@runtime_checkable
class Metered(Protocol):
    """A model that is paid for by the request, so that an interrupted call is worth keeping."""

    replies: dict[str, str]
    """The server's replies during the call in hand, by a digest of the request.

    A call uses those that are there in place of asking again, and clears them when it returns.
    """


@runtime_checkable
class Fingerprinted(Protocol):
    """A model that is known by its weights, at whatever precision and under whatever name."""

    weights: str
    """A hash of the weights and the tokenizer."""

    revision: str | None
    """The hub commit that it was loaded from."""


@runtime_checkable
class Resumable(Protocol):
    """A model that can be scored in more than one way, while a study must keep to one."""

    def resuming(self, identity: str) -> Model | None:
        """This model under the method that ``identity`` records, or None if it is another model."""


def check_window(length: int, window: int | None) -> None:
    if window and length > window:
        raise CandidateError(
            f"A prompt takes {length} tokens and the model's window is {window}. "
            "Use fewer or shorter examples."
        )
