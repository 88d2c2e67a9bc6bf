"""The OpenAI API as documented, which the other mocks depart from."""

import json
import math
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from promptsweep.search.models.settings import Endpoint, ModelSettings
from tests.servers.http import Body, Failure, Handler, Http
from tests.servers.toy import END, UNLIKELY, tokenize, toy_model


@dataclass
class Server:
    """The API as documented, without `echo` or a continued answer."""

    model: Callable[[str], dict[str, float]] = toy_model
    window: int = 100_000
    key: str | None = None
    delay: float = 0  # seconds for each request
    failures: list[Failure] = field(default_factory=list)  # the next answers
    bodies: list[Body] = field(default_factory=list)  # of the requests that run the model
    headers: list[dict[str, str]] = field(default_factory=list)
    peak: int = 0  # the most requests in flight at once

    def __enter__(self) -> Self:
        self._active: list[None] = []
        self._http = Http(("127.0.0.1", 0), Handler)
        self._http.mock = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def settings(self, **endpoint: Any) -> ModelSettings:
        return ModelSettings(name="toy", endpoint=Endpoint(url=self.url, **endpoint))

    def log_p(self, context: str | list[Body], label: str) -> float:
        text = context if isinstance(context, str) else self.render({"messages": context})
        return sum(self._scores(text, tokenize(label)))

    @property
    def prompts(self) -> list[str]:
        """Each prompt that was paid for. A batch holds several."""
        found = []
        for body in self.bodies:
            batch = body.get("items") or body.get("prompt")
            if isinstance(batch, list) and isinstance(batch[0], list):
                found += map(str, batch)
            else:
                found.append(json.dumps(body))
        return found

    def answer(self, path: str, body: Body | None, headers: dict[str, str]) -> Body:
        self.headers.append(headers)
        if body is None or not path.startswith("/v1/"):
            return self.inform(path, body)
        self.bodies.append(body)
        self._active.append(None)
        self.peak = max(self.peak, len(self._active))
        time.sleep(self.delay)
        self._active.pop()
        if self.failures:
            raise self.failures.pop(0)
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            raise Failure(401, f"Incorrect API key provided: {headers.get('authorization')}")
        return self.run(path, body)

    def inform(self, path: str, body: Body | None) -> Body:
        """Answers what needs no model."""
        raise Failure(404, "Not Found")

    def run(self, path: str, body: Body) -> Body:
        if path != ("/v1/chat/completions" if "messages" in body else "/v1/completions"):
            raise Failure(404, "Not Found")
        self.validate(body)
        return self._complete(body)

    def validate(self, body: Body) -> None:
        pass

    def continues(self, body: Body) -> bool:
        return False

    def render(self, body: Body) -> str:
        if "prompt" in body:
            return body["prompt"]
        text = "".join(f"<|{m['role']}|>\n{m['content']}{END}\n" for m in body["messages"])
        if body["messages"][-1]["role"] == "assistant" and self.continues(body):
            return text.removesuffix(f"{END}\n")
        return text + "<|assistant|>\n"

    def fit(self, body: Body) -> list[str]:
        tokens = tokenize(self.render(body))
        if len(tokens) >= self.window:
            raise Failure(400, f"This model's maximum context length is {self.window} tokens.")
        return tokens

    def logprobs(self, body: Body, prompt: list[str], drawn: str) -> Body | None:
        """For the first new token, which is all that a client of these mocks reads."""
        count = body.get("top_logprobs" if "messages" in body else "logprobs")
        if count is None:
            return None
        text = "".join(prompt)
        top = {t: math.log(p) for t, p in Counter(self.model(text)).most_common(count)}
        return self.layout(body, prompt, drawn, top)

    def layout(self, body: Body, prompt: list[str], drawn: str, top: Body) -> Body | None:
        [score] = self._scores("".join(prompt), [drawn])
        if "messages" in body:
            return content_layout(drawn, score, top)
        top = top | {drawn: score}
        return {"tokens": [drawn], "token_logprobs": [score], "top_logprobs": [top]}

    def _scores(self, text: str, tokens: list[str]) -> list[float]:
        texts = (text + "".join(tokens[:i]) for i in range(len(tokens)))
        return [math.log(self.model(t).get(token, UNLIKELY)) for t, token in zip(texts, tokens)]

    def _complete(self, body: Body) -> Body:
        prompt, new, reason = self.fit(body), [], "length"
        draws = random.Random(f"{body.get('seed')}{prompt}")
        limit = body.get("max_tokens") or body.get("max_completion_tokens", 1)
        while reason == "length" and len(new) < limit:
            options = self.model("".join(prompt + new))
            new += draws.choices(list(options), list(options.values()))
            text = "".join(new)
            if cuts := [text.index(s) for s in [*(body.get("stop") or []), END] if s in text]:
                text, reason = text[: min(cuts)], "stop"
        choice = {"message": {"content": text}} if "messages" in body else {"text": text}
        choice |= {"finish_reason": reason, "logprobs": self.logprobs(body, prompt, new[0])}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(new)}
        return {"model": body["model"], "choices": [choice], "usage": usage}


def content_layout(drawn: str, score: float, top: Body) -> Body:
    def entry(token: str, logprob: float) -> Body:
        return {"token": token, "logprob": logprob, "bytes": list(token.encode())}

    return {"content": [entry(drawn, score) | {"top_logprobs": [entry(*t) for t in top.items()]}]}
