"""Templates: text with plain ``{name}`` slots, parsed once and never evaluated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from promptsweep.search.errors import InputError

# A slot that starts with a letter or digit may hold line breaks and paired braces, as its column's
# name does. JSON whose braces were not doubled starts otherwise, and so is still refused.
_SLOT = r"[^{}\n]+|\w(?:[^{}]|\{[^{}]*\}|\{\{[^{}]*\}\})*"
_PIECE = re.compile(r"\{\{|\}\}|\{(" + _SLOT + r")\}|[{}]")


@dataclass(frozen=True)
class Template:
    """``literals[i]`` stands before ``slots[i]``; the last literal leads up to the label."""

    literals: tuple[str, ...]
    slots: tuple[str, ...]
    gap: str  # spaces before the label, which tokenizers attach to the label
    suffix: str  # text after the label

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.slots))

    def query(self, fields: Mapping[str, str]) -> str:
        """The text up to the label."""
        pieces = (literal + fields[slot] for literal, slot in zip(self.literals, self.slots))
        return "".join(pieces) + self.literals[-1]

    def open_query(self, cue: str) -> str:
        """A template's text up to the label, with ``cue`` after the last slot."""
        pieces = (f"{escaped(text)}{{{slot}}}" for text, slot in zip(self.literals, self.slots))
        return "".join(pieces) + escaped(cue)

    def with_cue(self, cue: str) -> str:
        """The text of a template in which ``cue`` leads from the last slot to the label."""
        return self.open_query(cue) + " {label}"


@lru_cache(maxsize=4096)
def parse_template(text: str) -> Template:
    literals, slots, end = [""], [], 0
    for match in _PIECE.finditer(text):
        literals[-1] += text[end : match.start()]
        end = match.end()
        if match[1]:
            slots.append(slot_name(match[1]))
            literals.append("")
        elif len(match[0]) == 2:
            literals[-1] += match[0][0]
        else:
            raise InputError(
                f"Template {text!r} has a lone {match[0]!r}. Write {match[0] * 2} for a brace."
            )
    if len(slots) < 2 or slots[-1] != "label" or slots.count("label") > 1:
        raise InputError(
            f"Template {text!r} needs at least one column slot and then one {{label}}, "
            'as in "Review: {text}\\nSentiment: {label}".'
        )
    cue = literals[-2].rstrip(" ")
    return Template(
        literals=(*literals[:-2], cue),
        slots=tuple(slots[:-1]),
        gap=literals[-2][len(cue) :],
        suffix=literals[-1] + text[end:],
    )


def slot_name(column: str) -> str:
    """A column's name without braces and line breaks, which columns are matched without."""
    plain = re.sub(r"[{}\r\n]", " ", column)
    return column if plain == column else " ".join(plain.split())


def escaped(text: str) -> str:
    """``text`` as a literal part of a template."""
    return text.replace("{", "{{").replace("}", "}}")
