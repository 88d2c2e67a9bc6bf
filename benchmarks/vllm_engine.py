"""vLLM's engine, run by the Python of its own environment: one job for each line of input."""

import json
import os
import sys
import time


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # vLLM's own output must not reach the replies
    from vllm import LLM, SamplingParams

    engine = LLM(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        job = json.loads(line)
        engine.reset_prefix_cache()  # each tool computes the examples once for each job
        clock = getattr(time, job["clock"])
        start = clock()
        one_token = {"max_tokens": 1, "temperature": 0, "detokenize": False}
        outputs = engine.generate(
            [{"prompt_token_ids": prompt} for prompt in job["prompts"]],
            [SamplingParams(**one_token, logprob_token_ids=ids) for ids in job["choices"]],
            use_tqdm=False,
        )
        found = [
            [output.outputs[0].logprobs[0][token].logprob for token in ids]
            for output, ids in zip(outputs, job["choices"])
        ]
        print(json.dumps({"seconds": clock() - start, "log_p": found}), file=replies)


if __name__ == "__main__":
    main()
