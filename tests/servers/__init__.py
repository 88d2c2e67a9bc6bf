"""Loopback stand-ins for OpenAI-compatible servers, each with the habits of the real one.

    with Vllm() as server:
        model = EndpointModel(server.settings())  # or `endpoint: {url: server.url}` in a spec

All of them serve ``toy_model``, so ``server.log_p`` is the exact answer to compare with.
"""

from tests.servers.engines import LlamaCppById, OldVllm, Sglang, Vllm
from tests.servers.http import Failure
from tests.servers.others import LlamaCpp, Ollama, OpenAi, OpenAiChat, OpenAiRecent, OpenRouter
from tests.servers.standard import Server
from tests.servers.toy import END, UNLIKELY, table, tokenize, toy_model

__all__ = [
    "END",
    "UNLIKELY",
    "Failure",
    "LlamaCpp",
    "LlamaCppById",
    "OldVllm",
    "Ollama",
    "OpenAi",
    "OpenAiChat",
    "OpenAiRecent",
    "OpenRouter",
    "Server",
    "Sglang",
    "Vllm",
    "table",
    "tokenize",
    "toy_model",
]
