"""Requests as token ids: exactly those of the whole text, without tokenizing it whole each time.

Tokenization is local. So a query is tokenized with only the last few characters before it, and
spliced on where the two tokenizations agree. Where they do not, the whole text is tokenized.
"""

import json
import re
from functools import cached_property, lru_cache
from typing import Any

from tokenizers import Tokenizer

from promptsweep.search.errors import CandidateError, ModelError
from promptsweep.search.models.base import Request
from promptsweep.search.models.local.chat import chat_frame
from promptsweep.search.models.local.tree import Question, Tokens, common_length, nested

_BREAK = "\ufdd0"  # a Unicode noncharacter: it splits a quoted marker and is then dropped
_OVERLAP = 32  # characters


class Encoder:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._backend: Any = getattr(tokenizer, "backend_tokenizer", None)
        if self._backend is None or not self._backend.encode("a", add_special_tokens=False).ids:
            raise ModelError(
                f"The model {tokenizer.name_or_path!r} has no tokenizer.json. Save its tokenizer "
                "beside it, or serve it and use `endpoint`."
            )
        if self._backend.truncation or self._backend.padding:
            self._backend = Tokenizer.from_str(self._backend.to_str())
            self._backend.no_truncation()
            self._backend.no_padding()
        self._ids = lru_cache(maxsize=1 << 14)(self._encode)
        marked, bare = tuple(self._backend.encode("a").ids), self._encode("a")
        self._start = marked[: marked.index(bare[0])]  # BOS, but never a closing EOS
        specials = {i: t.content for i, t in tokenizer.added_tokens_decoder.items() if t.special}
        self.end_tokens = set(specials)
        markers = sorted((m for m in specials.values() if len(m) > 1), key=len, reverse=True)
        self._markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    def quote(self, text: str) -> str:
        return self._markers.sub(lambda match: match[0][0] + _BREAK + match[0][1:], text)

    def decode(self, tokens: Tokens | list[int]) -> str:
        return str(self._backend.decode(tokens, skip_special_tokens=False))

    def first_token(self, text: str) -> int:
        """The token with which ``text`` begins after a word."""
        word, joined = self._ids("a"), self._ids("a" + text)
        return joined[min(common_length(word, joined), len(joined) - 1)]

    def questions(self, request: Request) -> list[Question]:
        if isinstance(request.opening, str):
            opening, cue, ending = request.opening, "", request.ending
        else:
            opening, cue, ending = chat_frame(self.tokenizer, request.opening)
        start = self._start if isinstance(request.opening, str) else ()
        if self._ids(opening)[: len(start)] == start:
            start = ()
        head = self._ids(opening)
        questions = []
        for query in request.queries:
            text = opening + query + cue
            kept, (tail,) = self._splice(head, opening, (query + cue,))
            context, labels = self._label(head[:kept] + tail, text, request.labels, ending)
            if not start + context:
                raise CandidateError("The prompt is empty. Add examples or text to the template.")
            questions.append(Question(start + context, labels, len(start) + max(0, len(head) - 2)))
        return questions

    def _label(
        self, context: Tokens, text: str, words: tuple[str, ...], ending: str
    ) -> tuple[Tokens, tuple[Tokens, ...]]:
        """The tokens that all labelled texts share, and the rest of each."""
        if not words:
            # A blank line is one token at the end of a text and two before a word. After the
            # first form, a model that is to write a word writes only more line breaks.
            if text.endswith("\n"):
                kept, (tail,) = self._splice(context, text, ("A",))
                if self.decode(tail[-1:]) == "A":
                    return context[:kept] + tail[:-1], ()
            return context, ()
        kept, labels = self._splice(context, text, words)
        if nested(labels):
            # One label opens another, so each is scored up to the first token after its end.
            wholes = [context[:kept] + label for label in labels]
            closed = [self._ids(text + word + ending) for word in words]
            closed = [c[: common_length(c, whole) + 1] for c, whole in zip(closed, wholes)]
            if len(set(closed)) < len(closed):
                raise CandidateError(
                    f"The model's tokenizer cannot tell the label words {list(words)} apart. "
                    "Choose other label_words."
                )
            kept = min(common_length(context, tokens[:-1]) for tokens in closed)
            labels = tuple(tokens[kept:] for tokens in closed)
        return context[:kept], labels

    def _splice(
        self, left: Tokens, text: str, additions: tuple[str, ...]
    ) -> tuple[int, tuple[Tokens, ...]]:
        """How many of ``left``, the ids of ``text``, survive every addition, and what follows."""
        overlap = text[-_OVERLAP:]
        anchor = self._ids(overlap)
        joined = [self._ids(overlap + addition) for addition in additions]
        shared = min(common_length(anchor, tokens) for tokens in joined)
        # Two tokens before the seam must be the same in both, or the overlap was too short.
        if shared < 3 or left[shared - 2 - len(anchor) :] != anchor[shared - 2 :]:
            anchor, joined = left, [self._encode(text + addition) for addition in additions]
            shared = min(common_length(anchor, tokens) for tokens in joined)
        return len(left) - len(anchor) + shared, tuple(tokens[shared:] for tokens in joined)

    def _encode(self, text: str) -> Tokens:
        backend = self._quoting if _BREAK in text else self._backend
        return tuple(backend.encode(text, add_special_tokens=False).ids)

    @cached_property
    def _quoting(self) -> Any:
        """The same tokenizer, but it drops the break after it has looked for markers."""
        config = json.loads(self._backend.to_str())
        for token in config["added_tokens"]:
            token["normalized"] &= not token["special"]
        drop = {"type": "Replace", "pattern": {"String": _BREAK}, "content": ""}
        steps = [drop, *filter(None, [config["normalizer"]])]
        config["normalizer"] = {"type": "Sequence", "normalizers": steps}
        return Tokenizer.from_str(json.dumps(config))
