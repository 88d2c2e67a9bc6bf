"""A study's classes: those of its examples, and those that the spec describes."""

from collections.abc import Mapping, Sequence

from promptsweep.search.data.labels import label_key
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.spec.settings import Settings


def with_classes(
    settings: Settings, examples: Sequence[Example]
) -> tuple[Settings, tuple[str, ...]]:
    """The settings with every class spelled in one way, and the classes in column order."""
    found = sorted({*(example.label for example in examples), *settings.classes})
    if len(found) < 2:
        raise InputError(
            f"The examples have only the class {found}. At least two are needed: label more "
            "rows, or name the others under `classes`."
        )
    spelled = {label_key(name): name for name in found}

    def respelled[T](key: str, mapping: Mapping[str, T]) -> dict[str, T]:
        names = [n if n in found else spelled.get(label_key(n), n) for n in mapping]
        if sorted(names) != found:
            lacking, extra = sorted(set(found) - set(names)), sorted(set(names) - set(found))
            problems = [f"lacks {lacking[:10]}"] * bool(lacking)
            problems += [f"names {extra[:10]}, which no example has"] * bool(extra)
            raise InputError(
                f"`{key}` {' and '.join(problems) or 'names a class twice'}. "
                f"Name each of the classes once: {found[:20]}{' ...' * (len(found) > 20)}."
            )
        return dict(zip(names, mapping.values()))

    # A class that only `classes` names keeps its name as its word, unless it is given one.
    unspoken = {name: name for name in settings.classes}
    words = [
        respelled(
            "label_words",
            own | {k: v for k, v in unspoken.items() if label_key(k) not in map(label_key, own)},
        )
        for own in settings.label_words
    ]
    prior = settings.class_prior and respelled("class_prior", settings.class_prior)
    settings = settings.model_copy(update={"label_words": tuple(words), "class_prior": prior})
    return settings, tuple(words[0] if words else found)
