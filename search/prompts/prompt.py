"""A prompt: the frozen value that is scored, ranked and exported."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from promptsweep.search.errors import InputError
from promptsweep.search.models.base import Format, Message, Request
from promptsweep.search.prompts.per_input import Retrieval, Shortlist
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.values import Array, Value, digest

type Fields = dict[str, str]


class Example(Value):
    """A labelled row. ``label`` is a class name, not the word that stands for it."""

    fields: Fields
    label: str


class Calibration(Value):
    """A number for each class, which is added to its log-probability."""

    bias: tuple[FiniteFloat, ...]

    def apply(self, log_p: Array) -> Array:
        shifted: Array = log_p + np.array(self.bias)
        return shifted


class Prompt(Value):
    template: str
    separator: str = "\n\n"
    instruction: str = ""
    format: Format = "plain"
    examples: tuple[Example, ...]  # in the order shown; or the pool that they are chosen from
    label_words: dict[str, str]  # class -> word, in the order of the probability columns
    descriptions: dict[str, str] = Field(default_factory=dict)  # class -> what it covers
    retrieval: Retrieval | None = None
    shortlist: Shortlist | None = None
    calibration: Calibration | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        slots = set(self.fields)
        if any(e.label not in self.label_words or slots - set(e.fields) for e in self.examples):
            raise ValueError("each example needs the template's columns and a class with a word")
        if self.calibration and len(self.calibration.bias) != len(self.label_words):
            raise ValueError("the calibration needs one number for each class")
        return self

    @property
    def classes(self) -> list[str]:
        return list(self.label_words)

    @property
    def fields(self) -> tuple[str, ...]:
        return parse_template(self.template).fields

    @property
    def varies(self) -> bool:
        """Whether each input is shown examples of its own."""
        return bool(self.retrieval or self.shortlist)

    def showing(self, examples: Sequence[Example]) -> Self:
        """The same prompt with these examples, for every input."""
        keys = {"examples": tuple(examples), "retrieval": None, "shortlist": None}
        return self.model_copy(update=keys)

    @property
    def continuations(self) -> tuple[str, ...]:
        """The text that is scored after the context, for each class."""
        gap = parse_template(self.template).gap if self.format == "plain" else ""
        return tuple(gap + word for word in self.label_words.values())

    @property
    def digest(self) -> str:
        """Equal for prompts that send a model the same text. Stored scores are found by it."""
        own = self.model_dump(exclude={"calibration"}, exclude_defaults=True)
        return digest([own, self.classes])

    def __hash__(self) -> int:
        return hash(self.digest)

    def heading(self, quote: Callable[[str], str] = str) -> str:
        """The instruction, and then a line for each class that has a description."""
        described = [
            f"{word}: {quote(self.descriptions[name])}"
            for name, word in self.label_words.items()
            if name in self.descriptions
        ]
        return "\n".join(filter(None, [self.instruction, *described]))

    def request(
        self, rows: Sequence[Mapping[str, str]], quote: Callable[[str], str] = str
    ) -> Request:
        """What a model is asked about ``rows``. ``quote`` is applied to every data cell."""
        if self.varies:
            raise InputError(
                "This prompt picks its examples for each input, so it has no fixed text. "
                "Run it with `promptsweep predict`."
            )
        template = parse_template(self.template)

        def query(fields: Mapping[str, str]) -> str:
            text = template.query({name: quote(fields[name]) for name in template.slots})
            return text if self.format == "plain" else text.strip()

        answers = dict(zip(self.label_words, self.continuations))
        queries = [query(row) for row in rows]
        heading = self.heading(quote)
        if self.format == "chat":
            turns = [Message("system", heading)] if heading else []
            for example in self.examples:
                turns.append(Message("user", query(example.fields)))
                turns.append(Message("assistant", answers[example.label]))
            return Request(tuple(turns), queries, self.continuations)
        closing = template.suffix + self.separator
        opening = heading + self.separator if heading else ""
        opening += "".join(query(e.fields) + answers[e.label] + closing for e in self.examples)
        # A separator's tokens depend on what follows it, so the ending runs on into a word.
        return Request(
            opening, queries, self.continuations, closing + (template.literals[0] or "A")
        )

    def render(self, /, **fields: str) -> str | list[dict[str, str]]:
        """The exact context scored for one input: text, or messages in the chat format."""
        if missing := [name for name in self.fields if name not in fields]:
            raise InputError(f"This prompt needs {missing[0]!r}: call render({missing[0]}=...).")
        request = self.request([fields])
        if isinstance(request.opening, str):
            return request.opening + request.queries[0]
        return [turn._asdict() for turn in (*request.opening, Message("user", request.queries[0]))]

    def preview(self) -> str:
        """The prompt for people to read, with its slots left open."""
        shown, heading = self, ""
        if self.retrieval:
            shown = self.showing(())
            heading = f"[the input's {self.retrieval.k} nearest of {len(self.examples)} examples]\n"
        elif self.shortlist:
            shown = self.showing(()).model_copy(update={"descriptions": {}})
            heading = (
                f"[an example of each of the input's {self.shortlist.classes} nearest classes, "
                f"out of {len(self.classes)}]\n"
            )
        context = shown.render(**{name: f"{{{name}}}" for name in self.fields})
        if not isinstance(context, str):
            context = "\n".join(f"[{turn['role']}] {turn['content']}" for turn in context)
        return heading + context
