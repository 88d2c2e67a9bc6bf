"""Picks each next token of a batch of samples and tracks which samples have ended."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.base import Completion, Sampling
from promptsweep.search.models.local.encoding import Encoder
from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.tree import Tokens


class Sampler:
    def __init__(self, contexts: Sequence[Tokens], sampling: Sampling, encoder: Encoder) -> None:
        self.contexts, self.sampling, self._encoder = contexts, sampling, encoder
        self.tokens: list[list[int]] = [[] for _ in contexts]
        self.done = [False] * len(contexts)
        self.completions = [Completion("", False)] * len(contexts)
        # Drawn in advance, so that a sample does not depend on how the rows are batched.
        self._draws = np.random.default_rng(sampling.seed).random(
            (len(contexts), sampling.max_tokens)
        )
        self._closers = {encoder.first_token(stop) for stop in sampling.stop}
        self._followers: list[dict[Tokens, set[int]]] = []
        if size := sampling.no_repeat_ngram:
            for context in contexts:
                self._followers.append({})
                for end in range(size - 1, len(context)):
                    start = context[end - size + 1 : end]
                    self._followers[-1].setdefault(start, set()).add(context[end])

    def choose(self, rows: Sequence[int], logits: Tensor) -> list[int]:
        """Sample the next token of ``rows`` from their logits, which may be overwritten."""
        likeliest = logits.argmax(-1, keepdim=True) if self.sampling.no_repeat_ngram else None
        if likeliest is not None:
            self._ban_repeats(rows, logits)
        top, ids = _largest(logits, self.sampling.top_k or logits.shape[1])
        parts = [(top.float() / self.sampling.temperature).softmax(-1).cumsum(-1), ids]
        parts.append(ids[:, :1] if likeliest is None else likeliest)
        # One transfer, since each makes the host wait for a GPU. float32 holds token ids exactly.
        fetched = torch.cat([part.float() for part in parts], dim=1).cpu().numpy()
        cumulative, candidates = np.split(fetched[:, :-1], 2, axis=1)
        draws = self._draws[rows, [len(self.tokens[row]) for row in rows]]
        picks = (cumulative < draws[:, None] * cumulative[:, -1:]).sum(-1)
        found = candidates[range(len(rows)), picks]
        if likeliest is not None:
            found = np.where(np.isin(fetched[:, -1], list(self._closers)), fetched[:, -1], found)
        chosen: list[int] = found.astype(int).tolist()
        for row, token in zip(rows, chosen):
            self._append(row, token)
        return chosen

    def _ban_repeats(self, rows: Sequence[int], logits: Tensor) -> None:
        """As in Lu et al., the template's tokens are exempt, and are forced when most likely."""
        banned = [
            (i, token)
            for i, row in enumerate(rows)
            for token in self._after_tail(row) - self._closers
        ]
        places, tokens = upload(list(np.array(banned, np.int64).reshape(-1, 2).T), logits.device)
        logits.index_put_((places, tokens), logits.new_full((), -np.inf))

    def _after_tail(self, row: int) -> set[int]:
        """The tokens that have followed the row's last n - 1 tokens before."""
        size = self.sampling.no_repeat_ngram - 1
        recent = (*self.contexts[row][-size:], *self.tokens[row][-size:])
        return self._followers[row].setdefault(recent[len(recent) - size :], set())

    def _append(self, row: int, token: int) -> None:
        if self.sampling.no_repeat_ngram:
            self._after_tail(row).add(token)
        finished = token in self._encoder.end_tokens
        if not finished:
            self.tokens[row].append(token)
        # Decoded whole: one character may span several tokens.
        text = self._encoder.decode(self.tokens[row])
        for stop in self.sampling.stop:
            text, found, _ = text.partition(stop)
            finished |= bool(found)
        self.completions[row] = Completion(text, finished)
        self.done[row] = finished or len(self.tokens[row]) == self.sampling.max_tokens


def _largest(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """``topk`` over a vocabulary, searching only the k stretches with the highest maxima."""
    width, size = 64, logits.shape[1]
    if size < 4 * width * k:
        return logits.topk(min(k, size))
    whole = size - size % width
    best = logits[:, :whole].unflatten(1, (-1, width)).amax(-1).topk(k).indices
    inside = (best[..., None] * width + torch.arange(width, device=best.device)).flatten(1)
    rest = torch.arange(whole, size, device=best.device).expand(len(logits), -1)
    ids = torch.cat([inside, rest], dim=1)
    top, places = logits.gather(1, ids).topk(k)
    return top, ids.gather(1, places)
