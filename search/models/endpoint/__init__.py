"""Models behind an OpenAI-compatible server: vLLM, SGLang, llama.cpp, OpenAI, Ollama and others."""

from promptsweep.search.models.endpoint.model import EndpointModel

__all__ = ["EndpointModel"]
