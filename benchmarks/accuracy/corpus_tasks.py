"""Tasks made from NLTK's corpora. No constant of the method was chosen on them."""

import html
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

type Labelled = Iterator[tuple[str, str]]  # a text and its class

EVALUATED, POOL, UNLABELLED = 256, 300, 800
MOST_WORDS = 30  # longer texts would only make the run slower
SPEECH_ACTS = {"sd": "statement", "sv": "opinion", "qy": "question", "qw": "question"}
SPEECH_ACTS |= {"aa": "agreement", "ba": "appreciation"}


def news_desk(corpora: Path) -> Labelled:
    for desk, label in {"rural": "farming", "science": "science"}.items():
        for story in _read(corpora / f"abc/{desk}.txt").split("\n\n"):
            yield story.split("\n")[0], label


def bug_product(corpora: Path) -> Labelled:
    for product in ("eclipse", "firefox", "linux", "openoffice"):
        for line in _read(corpora / "problem_reports" / product).splitlines():
            yield " ".join(tagged.rsplit("/", 1)[0] for tagged in line.split()), product


def tweet_mood(corpora: Path) -> Labelled:
    """Without the emoticons, by which the tweets were labelled."""
    for file, label in {"positive": "happy", "negative": "sad"}.items():
        for line in _read(corpora / f"twitter_samples/{file}_tweets.json").splitlines():
            text = html.unescape(json.loads(line)["text"])
            yield re.sub(r"@\w+|http\S+|[:;=]-?\s?[()DPp]+|[()]", "", text), label


def word_sense(corpora: Path) -> Labelled:
    """The words around "line"."""
    instance = r'(?s)senseid="(\w+)"/>\s*<context>(.*?)</context>'
    for sense, context in re.findall(instance, _read(corpora / "senseval/line.pos")):
        words = re.findall(r">([^<]+)</wf>", context)
        place = max(i for i, word in enumerate(words) if word.startswith("line"))
        yield " ".join(words[max(0, place - 9) : place + 7]), sense


def speech_act(corpora: Path) -> Labelled:
    utterance = r"(?m)^(\S+) \S+ utt\d+: (.*)"
    for act, text in re.findall(utterance, _read(corpora / "switchboard/discourse")):
        if act in SPEECH_ACTS:
            yield re.sub(r"\{\w |[{}\[\]+/#]|<.*?>|--", "", text), SPEECH_ACTS[act]


# How each task's rows are made, its template's cue, and its examples for each class.
CORPORA: dict[str, tuple[Callable[[Path], Labelled], str, int]] = {
    "news-desk": (news_desk, "Topic", 6),
    "bug-product": (bug_product, "Product", 3),
    "tweet-mood": (tweet_mood, "Mood", 6),
    "word-sense": (word_sense, "Sense", 2),
    "speech-act": (speech_act, "Act", 2),
}


def corpus_keys(data: Path, task: str) -> dict[str, Any]:
    make, cue, shots = CORPORA[task]
    labels = {" ".join(text.split()): label for text, label in make(data / "nltk")}
    texts = [text for text in labels if 0 < len(text.split()) <= MOST_WORDS]
    texts = [texts[i] for i in np.random.default_rng(0).permutation(len(texts))]
    labelled = [{"text": text, "label": labels[text]} for text in texts[: EVALUATED + POOL]]
    return {
        "templates": f"Text: {{text}}\n{cue}: {{label}}",
        "shots_per_class": shots,
        "eval": labelled[:EVALUATED],
        "examples": labelled[EVALUATED:],
        "unlabelled": [{"text": text} for text in texts[EVALUATED + POOL :][:UNLABELLED]],
    }


def _read(path: Path) -> str:
    return path.read_text(encoding="latin-1")
