"""Which labels are one class spelled in two ways, and which are several classes in one cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from promptsweep.search.data.cells import clean_name

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # three zeros may be thousands
_SEPARATOR = re.compile(r"[,;|#\n]")


def label_key(label: str) -> str:
    """Equal for `Billing.` and `billing`, or `1.0` and `1`; not `01` and `1`, `1.10` and `1.1`."""
    key = unicodedata.normalize("NFKC", clean_name(label)).casefold().removesuffix(".")
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else key


def same_label(one: str, other: str) -> bool:
    return label_key(one) == label_key(other)


def spellings(counts: Counter[str], classes: Sequence[str] = ()) -> dict[str, str]:
    """Each label's class: as ``classes`` spells it, or else in its commonest plain spelling."""
    ranked = sorted(counts, key=lambda label: (len(clean_name(label)), -counts[label]))
    chosen = {label_key(name): name for name in reversed([*classes, *map(clean_name, ranked)])}
    return {label: label if label in classes else chosen[label_key(label)] for label in counts}


def combined_labels(labels: Collection[str], classes: Sequence[str] = ()) -> list[str]:
    """Labels such as `billing, shipping`. A class may have a comma in its name, so it takes
    evidence: two parts are labels by themselves, or a few parts recur in different places."""
    known, alone = set(map(label_key, classes)), set(map(label_key, [*labels, *classes]))
    split = {x: [*filter(None, map(label_key, _SEPARATOR.split(x)))] for x in labels}
    split = {x: parts for x, parts in split.items() if parts[1:] and label_key(x) not in known}
    first, last = {parts[0] for parts in split.values()}, {parts[-1] for parts in split.values()}
    recombined = first & last and len(split) >= len(first | last)
    return [x for x, parts in split.items() if recombined or len(alone.intersection(parts)) > 1]
