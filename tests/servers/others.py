"""Servers that name tokens only by their text."""

from tests.servers.http import Body, Failure
from tests.servers.standard import Server, content_layout
from tests.servers.toy import END, tokenize


class LlamaCpp(Server):
    """Ignores `echo`, has no cap, always continues an answer, and has one layout for both APIs.

    Only those APIs answer, as behind a gateway. `LlamaCppById` has the other routes too.
    """

    def continues(self, body: Body) -> bool:
        return True

    def fit(self, body: Body) -> list[str]:
        if (size := len(tokenize(self.render(body)))) >= self.window:
            raise Failure(400, f"request ({size} tokens) exceeds the available context size")
        return super().fit(body)

    def layout(self, body: Body, prompt: list[str], drawn: str, top: Body) -> Body | None:
        if drawn == "\ufffd":  # part of a character
            return None
        top = {token.replace(END, ""): score for token, score in top.items()}
        return content_layout(
            drawn.replace(END, ""), self._scores("".join(prompt), [drawn])[0], top
        )


class OpenAi(Server):
    """Refuses unknown fields, and `echo` with log-probabilities. Lists 5 tokens, or 20 in chat."""

    FIELDS = frozenset(
        {"model", "prompt", "messages", "max_tokens", "max_completion_tokens", "echo", "logprobs"}
        | {"top_logprobs", "temperature", "top_p", "frequency_penalty", "presence_penalty"}
        | {"seed", "stop"}
    )

    def validate(self, body: Body) -> None:
        if unknown := sorted(set(body) - self.FIELDS):
            raise Failure(400, f"Unrecognized request arguments supplied: {', '.join(unknown)}")
        if body.get("echo") and body.get("logprobs"):
            raise Failure(400, "Setting 'echo' and 'logprobs' at the same time is not supported.")
        name, cap = ("top_logprobs", 20) if "messages" in body else ("logprobs", 5)
        if body.get(name, 0) > cap:
            raise Failure(400, f"Invalid value for '{name}': must be less than or equal to {cap}.")
        if len(body.get("stop") or []) > 4 or body.get("temperature", 1) > 2:
            raise Failure(400, "Invalid 'stop' or 'temperature'.")


class OpenAiChat(OpenAi):
    """One of OpenAI's chat-only models."""

    def validate(self, body: Body) -> None:
        if "prompt" in body:
            raise Failure(404, "This is a chat model and not supported in the v1/completions.")
        super().validate(body)


class OpenAiRecent(OpenAiChat):
    """Has another name for the token limit, and needs room for more than one token."""

    def validate(self, body: Body) -> None:
        super().validate(body)
        if "max_tokens" in body:
            raise Failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if body["max_completion_tokens"] < 4:
            raise Failure(400, "Could not finish the message because max_tokens was reached.")


class OpenRouter(Server):
    """Routes to a provider without log-probabilities, unless every field must be honoured."""

    FIELDS = OpenAi.FIELDS - {"frequency_penalty", "presence_penalty"} | {"provider"}

    def validate(self, body: Body) -> None:
        if self._is_strict(body) and set(body) - self.FIELDS:
            raise Failure(404, "No endpoints found that can handle the requested parameters.")

    def logprobs(self, body: Body, prompt: list[str], drawn: str) -> Body | None:
        return super().logprobs(body, prompt, drawn) if self._is_strict(body) else None

    def _is_strict(self, body: Body) -> bool:
        return body.get("provider", {}).get("require_parameters") is True


class Ollama(Server):
    """Log-probabilities only in chat. Cuts a long prompt silently, oldest turns first."""

    def validate(self, body: Body) -> None:
        if (body.get("top_logprobs") or body.get("logprobs") or 0) > 20:
            raise Failure(400, "top_logprobs must be between 0 and 20")

    def continues(self, body: Body) -> bool:
        return True

    def fit(self, body: Body) -> list[str]:
        turns = body.get("messages") or [{"role": "user", "content": body["prompt"]}]
        for start in range(len(turns)):
            kept = [turn for turn in turns[:start] if turn["role"] == "system"] + turns[start:]
            if len(tokens := tokenize(self.render({"messages": kept}))) <= self.window:
                break
        return tokens[-self.window :]

    def layout(self, body: Body, prompt: list[str], drawn: str, top: Body) -> Body | None:
        silent = "prompt" in body or drawn == END
        return None if silent else super().layout(body, prompt, drawn, top)
