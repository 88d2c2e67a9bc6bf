"""Creates a spec's studies in the database, or checks that they are the ones already there."""

from collections.abc import Callable, Sequence
from typing import Any

from promptsweep.launch.models import is_local
from promptsweep.search.errors import StorageError
from promptsweep.search.plan import Plan
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.space.examples import Draw
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.labelled_rows import Evaluation, read_evaluation
from promptsweep.search.spec.make_plan import make_plan, split_plan
from promptsweep.search.spec.settings import Settings
from promptsweep.storage import studies
from promptsweep.storage.database.connection import Database
from promptsweep.storage.optuna.study import check_schema
from promptsweep.storage.queue.presence import check_host
from promptsweep.storage.queue.retrying import retry_all, retry_essential
from promptsweep.storage.submitting import discard_if_unscored, insert_study, resume_study

type Planned = tuple[str, Plan, Evaluation | None]  # a name, its plan and its evaluation rows


def plan_studies(specs: Sequence[Spec], *, fit: bool = True) -> list[Planned]:
    """Read and check all the data, before anything is stored. ``fit`` may load a tokenizer."""
    planned: list[Planned] = []
    for spec in specs:
        plan = make_plan(spec, window_test if fit else None)
        rows = None
        if spec.eval is not None:
            rows = read_evaluation(spec.eval, plan, spec.encoding, spec.eval_rows)
        planned.append((spec.name, plan, rows))
        if spec.split_training_set and (companion := split_plan(plan)):
            planned.append((spec.name + studies.SPLIT_SUFFIX, companion, rows))
    return planned


def submit(db: Database, planned: Sequence[Planned]) -> list[str]:
    check_host(db)
    check_schema(db)
    for name, plan, rows in planned:
        study = studies.find_study(db, name)
        if study and _changes(study.plan, plan) and discard_if_unscored(db, study):
            study = None
        if study is None:
            insert_study(db, name, plan)
            study = studies.get_study(db, name)
        if changes := _changes(study.plan, plan):
            raise StorageError(
                f"The study {name!r} in {db.name} was made with a different {', '.join(changes)}. "
                "Undo the change to resume it, or give the spec a new `name`. A new study in the "
                "same database reuses every score that still applies."
            )
        # The rows that were drawn stay. Only where the model is can have changed.
        resume_study(db, study, study.plan.model_copy(update={"settings": plan.settings}))
        retry_essential(db, study)
        if rows:
            studies.set_evaluation(db, study, *rows)
    return [name for name, _, _ in planned]


def retry_failed(db: Database, names: Sequence[str]) -> int:
    """Queue the failed work of these studies again, and count it."""
    return sum(retry_all(db, studies.get_study(db, name)) for name in names)


def window_test(settings: Settings, examples: Sequence[Example]) -> Callable[[Draw], bool]:
    """Whether a draw leaves room in the model's window for nine in ten inputs."""
    if not is_local(settings.model_settings):
        return lambda draw: True
    from promptsweep.search.models.local.encoding import Encoder
    from promptsweep.search.models.local.loading import load_tokenizer, window_of

    tokenizer, config = load_tokenizer(settings.model, settings.revision)
    encoder, window = Encoder(tokenizer), window_of(config)
    if isinstance(limit := settings.backend_options.get("max_model_len"), int) and limit > 0:
        window = limit  # vLLM's
    inputs = [example.fields for example in examples[:: max(1, len(examples) // 200)]]
    words = (
        settings.label_words[0]
        if settings.label_words
        else {name: name for name in (*(e.label for e in examples), *settings.classes)}
    )

    def fits(draw: Draw) -> bool:
        prompt = Prompt(
            template=max(settings.templates, key=len),
            separator=settings.separator,
            instruction=max(settings.instructions, key=len),
            format="chat" if settings.format == "chat" else "plain",
            examples=tuple(examples[row] for row in draw),
            label_words=words,
            descriptions=settings.descriptions,
        )
        lengths = sorted(q.length for q in encoder.questions(prompt.request(inputs)))
        return window is None or lengths[len(lengths) * 9 // 10] <= window

    return fits


def _changes(stored: Plan, wanted: Plan) -> list[str]:
    old, new = _meaning(stored), _meaning(wanted)
    changed = [key for key in old if old[key] != new[key]]
    # The classes follow from the rest, so they are named only when nothing else is.
    named = [key for key in changed if key != "set of classes"] or changed
    return [key if " " in key else f"`{key}`" for key in named]


def _meaning(plan: Plan) -> dict[str, Any]:
    """What decides the results. Where the model is, and how hard it is driven, may change."""
    return (
        plan.settings.model_dump()
        | {key: value for key, value in plan.origin.items() if key in ("model", "few_shot")}
        | {
            "endpoint": plan.settings.endpoint is None,
            "`examples` file": plan.origin["examples"],
            "`unlabelled` file": plan.origin.get("unlabelled"),
            "`tuning` file": plan.tuning if plan.role == "search" else None,
            "set of classes": plan.classes,
        }
    )
