"""Asks the model for other label words, and for paraphrases of an instruction's phrases."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.prompts.prompt import Prompt
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.space.axes import own_label_words
from promptsweep.search.space.edits import phrases_of

_SAMPLES = 512
_VOCABULARY = 96
_PARAPHRASES = (
    "Phrase: Pick the best answer\nReworded: Choose the right reply\n\n"
    "Phrase: if it is about money\nReworded: when it concerns finance\n\n"
    "Phrase: Read the text below.\nReworded: Look at the following passage.\n\n"
)


def propose_label_words(observer: Observer, plan: Plan) -> list[tuple[str, ...]]:
    """Words that the bare template puts after one class's examples (Gao et al. 2021)."""
    count, shown = plan.settings.propose.label_words, {e.label for e in plan.examples[:_SAMPLES]}
    if not count or shown != set(plan.classes):
        return []
    template, own = parse_template(plan.settings.templates[0]), own_label_words(plan)
    examples = plan.examples[:_SAMPLES]
    queries = [
        template.query({k: observer.model.quote(v) for k, v in e.fields.items()}) for e in examples
    ]
    sampling = Sampling(max_tokens=3, stop=("\n",), seed=plan.settings.seed, top_k=100)
    (samples,) = observer.generate([Request("", queries * (_SAMPLES // len(queries)))], sampling)
    said = Counter(m[1] for s in samples if (m := re.match(r" ?([^\W\d_]{3,})\W", s.text + " ")))
    words = [word for word, _ in said.most_common(_VOCABULARY)]
    if not words:
        return []
    bare = Prompt(
        template=plan.settings.templates[0], examples=(), label_words=dict(zip(words, words))
    )
    (seen,) = observer.observe([bare], [example.fields for example in examples])
    log_p = np.maximum(seen.log_p, -30)  # [examples, words]
    labels = np.array([example.label for example in examples])
    means = np.array([log_p[labels == name].mean(0) for name in plan.classes])
    # A word must favour its class over every other; among those, commoner words come first.
    lead = means - np.sort(means, axis=0)[-2]
    merit = np.where(lead > 0, lead + 0.25 * means, -np.inf)
    ranked = [
        [words[i] for i in np.argsort(-row, kind="stable") if np.isfinite(row[i])] for row in merit
    ]
    found = [
        tuple(best[place] if place < len(best) else word for best, word in zip(ranked, own[0]))
        for place in range(max(map(len, ranked)))
    ]
    return [words for words in found if words not in own and _distinct(words)][:count]


def _distinct(words: Sequence[str]) -> bool:
    return len({word.casefold() for word in words}) == len(words)


def propose_paraphrases(observer: Observer, plan: Plan) -> dict[str, str]:
    if not plan.settings.edits:
        return {}
    phrases = sorted({p for text in plan.settings.instructions for p in phrases_of(text)})
    request = Request(_PARAPHRASES, [f"Phrase: {phrase}\nReworded:" for phrase in phrases])
    sampling = Sampling(32, ("\n",), plan.settings.seed, temperature=0.7, top_k=20)
    (samples,) = observer.generate([request], sampling)
    return {p: s.text.strip() for p, s in zip(phrases, samples) if s.finished and s.text.strip()}
