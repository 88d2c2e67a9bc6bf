"""Previews a study: its prompt, whether it fits, and what it will cost."""

import time
from dataclasses import dataclass

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.make_setup import allowed_formats, check_fit
from promptsweep.search.models.base import Format, Model, Request
from promptsweep.search.plan import Plan
from promptsweep.search.prompts.prompt import Prompt
from promptsweep.search.prompts.retrieval import class_texts
from promptsweep.search.prompts.scoring import fitted_request, fixed_prompts, score_prompts
from promptsweep.search.selection.schedule import expected_work
from promptsweep.search.selection.selector import label_mass
from promptsweep.search.space.axes import first_candidate

MEASURED = 128  # inputs whose length is counted
SAMPLE, COSTLY_SAMPLE = 16, 4  # inputs that are scored; fewer when each pays for a whole prompt


@dataclass(frozen=True)
class Preview:
    """The user's own prompt in one format."""

    prompt: Prompt
    label_tokens: list[list[str]]
    window: int | None
    opening_tokens: int  # the prompt with an empty input
    input_tokens: float  # what an input adds, on average
    longest: int
    shortened: int
    label_mass: float
    candidates: int
    scores: int
    tokens: int
    requests: int | None  # of an endpoint
    seconds: float


def preview_study(model: Model, plan: Plan, evaluation_rows: int) -> list[Preview]:
    formats = allowed_formats(model, plan)
    check_fit(model, plan, formats)
    previews, errors = [], []
    for format_ in formats:
        try:
            previews.append(_preview(model, plan, format_, evaluation_rows))
        except CandidateError as error:
            errors.append(error)
    # `auto` does without a format that fails.
    if errors and not (previews and plan.settings.format == "auto"):
        raise errors[0]
    return previews


def _preview(model: Model, plan: Plan, format_: Format, evaluation_rows: int) -> Preview:
    prompt = plan.prompt(first_candidate(plan).model_copy(update={"format": format_}))
    known = class_texts(prompt.label_words, prompt.descriptions)
    spare = [dict.fromkeys(prompt.fields, " ".join(each.fields.values())) for each in known]
    rows = list(plan.unlabelled) or [each.fields for each in plan.examples] or spare
    rows = rows[:MEASURED]
    shown = fixed_prompts(prompt, rows[:1])[0][0]
    lengths = model.lengths(shown.request(rows, model.quote))
    opening = model.lengths(shown.request([dict.fromkeys(shown.fields, "")], model.quote))[0]
    added = float(np.mean(lengths)) - opening
    each = float(np.mean(model.lengths(Request("", shown.request(rows).queries))))
    sample = rows[: COSTLY_SAMPLE if plan.settings.endpoint or prompt.varies else SAMPLE]
    start, before = time.perf_counter(), model.usage["requests"]
    (scored,) = score_prompts(model, [prompt], sample)
    elapsed = time.perf_counter() - start

    candidates, scores = expected_work(plan, evaluation_rows)
    generated = max(0, plan.probe_count - len(plan.unlabelled))
    requests = None
    if sent := model.usage["requests"] - before:
        requests = round(scores * sent / len(sample)) + generated * len(shown.fields)
        tokens = requests * (opening + added)
        seconds = elapsed / len(sample) * (scores + generated)
    else:
        openings = scores if prompt.varies else candidates
        tokens = openings * opening + (scores + 3 * generated) * each
        sampled = opening * (len(sample) if prompt.varies else 1) + len(sample) * each
        seconds = elapsed * tokens / sampled
    return Preview(
        prompt=prompt,
        label_tokens=model.label_tokens(shown.request(sample, model.quote)),
        window=model.window,
        opening_tokens=opening,
        input_tokens=added,
        longest=max(lengths),
        shortened=int(fitted_request(model, shown, rows)[1].sum()),
        label_mass=label_mass(scored.log_p),
        candidates=candidates,
        scores=scores,
        tokens=round(tokens),
        requests=requests,
        seconds=seconds,
    )
