"""`backend: vllm`: vLLM's engine in this process, for models that need several GPUs."""
