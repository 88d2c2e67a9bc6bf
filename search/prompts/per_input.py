"""The ways in which a prompt may choose its examples for each input. retrieval.py applies them."""

from pydantic import PositiveInt

from promptsweep.search.values import Value

USUAL_SHORTLIST = 5  # of 77 banking intents, the nearest five hold the right one for 93% of inputs


class Retrieval(Value):
    """Show each input its ``k`` nearest examples (KATE, Liu et al. 2021)."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    k: PositiveInt = 8


class Shortlist(Value):
    """Offer each input only its nearest classes, each with its nearest example."""

    encoder: str
    classes: PositiveInt = USUAL_SHORTLIST
