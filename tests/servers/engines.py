"""Servers that share their tokenizers and take token ids."""

import math
import threading
from collections import Counter

from tests.servers.http import Body, Failure
from tests.servers.others import LlamaCpp
from tests.servers.standard import Server
from tests.servers.toy import END, UNLIKELY, tokenize

_numbering = threading.Lock()
_tokens: list[str] = []
ADDED = 1_000_000  # the end marker's id, beyond the base vocabulary as in Qwen


def encode(text: str) -> list[int]:
    """Tokens are numbered as they are first met."""
    with _numbering:
        _tokens.extend(dict.fromkeys(t for t in tokenize(text) if t not in _tokens))
        return [ADDED if token == END else _tokens.index(token) for token in tokenize(text)]


def decode(ids: list[int]) -> str:
    return "".join(END if token == ADDED else _tokens[token] for token in ids)


class Engine(Server):
    owner = ""
    root = "/models/toy"  # what the name `toy` stands for
    tokenized = 0

    def inform(self, path: str, body: Body | None) -> Body:
        if path == "/v1/models":
            card = {"id": "toy", "owned_by": self.owner, "root": self.root, "parent": None}
            return {"data": [card | {"max_model_len": self.window}]}
        if body and path == "/tokenize":
            self.tokenized += 1
            return {"tokens": encode(self.render(body))}
        if body and path == "/detokenize":
            return {self.text_field: decode(body["tokens"])}
        return super().inform(path, body)

    def continues(self, body: Body) -> bool:
        return body.get("continue_final_message", False)

    def next_scores(self, prompt: list[int], choices: list[int]) -> list[float]:
        if len(prompt) >= self.window:
            raise Failure(400, "max_tokens must be at least 1, got 0.")
        return [self._scores(decode(prompt), [decode([token])])[0] for token in choices]


class OldVllm(Engine):
    """Scores the prompt under `echo`, lists 20 tokens, and continues an answer when asked."""

    owner, text_field = "vllm", "prompt"

    def render(self, body: Body) -> str:
        if isinstance(body.get("prompt"), list):
            return decode(body["prompt"][0])
        return super().render(body)

    def validate(self, body: Body) -> None:
        if (count := body.get("top_logprobs") or body.get("logprobs") or 0) > 20:
            raise Failure(
                400, f"Requested sample logprobs of {count}, which is greater than max allowed: 20"
            )
        if body.get("continue_final_message") and body.get("add_generation_prompt", True):
            raise Failure(
                400, "Cannot set both `continue_final_message` and `add_generation_prompt` to True."
            )

    def layout(self, body: Body, prompt: list[str], drawn: str, top: Body) -> Body | None:
        if not body.get("echo"):
            return super().layout(body, prompt, drawn, top)
        tokens = [*prompt, drawn]
        scores = self._scores(tokens[0], tokens[1:])
        tops = [{token: score} for token, score in zip(tokens[1:], scores)]
        return {"tokens": tokens, "token_logprobs": [None, *scores], "top_logprobs": [None, *tops]}


class Vllm(OldVllm):
    """Also gives the log-probabilities of up to 128 chosen tokens, for a list of prompts."""

    def run(self, path: str, body: Body) -> Body:
        if not (ids := body.get("logprob_token_ids")):
            return super().run(path, body)
        if len(ids) > 128 or body.get("logprobs") is None:
            raise Failure(400, "logprob_token_ids takes at most 128 ids, and needs `logprobs`.")
        names = [f"token_id:{i}" if body["return_tokens_as_token_ids"] else "?" for i in ids]
        found = [dict(zip(names, self.next_scores(prompt, ids))) for prompt in body["prompt"]]
        choices = [{"index": i, "logprobs": {"top_logprobs": [top]}} for i, top in enumerate(found)]
        return {"choices": choices, "usage": {"prompt_tokens": sum(map(len, body["prompt"]))}}


class Sglang(Engine):
    """After its serving_score.py, serving_tokenize.py, serving_chat.py and score mixin."""

    owner, text_field = "sglang", "text"
    vocabulary = ADDED + 1  # some versions refuse label ids beyond the base vocabulary

    def render(self, body: Body) -> str:
        turns = body.get("messages", [])
        if turns and turns[-1]["role"] == "assistant" and not self.continues(body):
            body = body | {"messages": [*turns[:-1], turns[-1] | {"role": "user"}]}
        return super().render(body)

    def run(self, path: str, body: Body) -> Body:
        if path != "/v1/score":
            return super().run(path, body)
        if not (isinstance(body.get("query"), list) and isinstance(body["items"][0], list)):
            raise Failure(400, "Invalid combination of query/items types for score_request.")
        if (highest := max(body["label_token_ids"])) >= self.vocabulary:
            raise Failure(400, f"Token ID {highest} is out of vocabulary")
        prompts = [body["query"] + item for item in body["items"]]
        scores = [
            list(map(math.exp, self.next_scores(p, body["label_token_ids"]))) for p in prompts
        ]
        if body.get("apply_softmax"):
            scores = [[p / sum(row) for p in row] for row in scores]
        return {"scores": scores, "usage": {"prompt_tokens": sum(map(len, prompts))}}


class LlamaCppById(LlamaCpp):
    def inform(self, path: str, body: Body | None) -> Body:
        if body is None:
            meta = {"n_ctx": self.window}
            return {"data": [{"id": "toy.gguf", "owned_by": "llamacpp", "meta": meta}]}
        if path == "/apply-template":
            return {"prompt": self.render(body)}
        if path == "/tokenize":
            return {"tokens": encode(body["content"])}
        return {"content": decode(body["tokens"])}

    def run(self, path: str, body: Body) -> Body:
        if not isinstance(body.get("prompt"), list):
            return super().run(path, body)
        text = decode(body["prompt"])
        named = {encode(token)[0]: p for token, p in self.model(text).items()}
        every = Counter(dict.fromkeys([*range(len(_tokens)), ADDED], UNLIKELY) | named)
        top = [{"id": i, "logprob": math.log(p)} for i, p in every.most_common(body["logprobs"])]
        may_draw_a_fragment = "\ufffd" in self.model(text) and not body.get("logit_bias")
        logprobs = None if may_draw_a_fragment else {"content": [{"top_logprobs": top}]}
        return {
            "choices": [{"logprobs": logprobs}],
            "usage": {"prompt_tokens": len(body["prompt"])},
        }
