"""The probing set: real inputs, filled up by the model where there are too few."""

from promptsweep.search.errors import InputError
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.probes.generation import generate_probes
from promptsweep.search.prompts.prompt import Fields


def probing_set(observer: Observer, plan: Plan) -> tuple[list[Fields], list[str]]:
    """The probes, and notes on where they came from."""
    wanted = plan.settings.probes
    real = list(plan.unlabelled[:wanted])
    if plan.has_real_probes:
        return real, []
    written, notes = generate_probes(observer, plan, wanted - len(real)), []
    if not real and not written:
        raise InputError("The model wrote no usable probe. Give real inputs as `unlabelled`.")
    if real and written:
        notes.append(
            f"There are {len(real)} unlabelled row(s), so the model wrote {len(written)} more "
            "probes. More real inputs would choose better."
        )
    if len(real) + len(written) < wanted:
        notes.append(
            f"The model wrote only {len(written)} distinct probes of {wanted - len(real)}. "
            f"Give {'more ' * bool(real)}real inputs as `unlabelled`."
        )
    return real + written, notes
