"""Plain answers to two questions: is the winner clear, and does it beat the user's own prompt?"""

from typing import NamedTuple

import numpy as np

from promptsweep.analysis.intervals import paired_p_value, wilson
from promptsweep.search.selection.selector import LEAST_MASS
from promptsweep.search.selection.ties import LEAST_ROWS, too_few_rows
from promptsweep.storage.snapshot import Snapshot


class Verdict(NamedTuple):
    tone: str  # good, unsure or bad
    headline: str
    reason: str

    def __str__(self) -> str:
        return f"{self.headline}. {self.reason}"


def on_winner(snapshot: Snapshot) -> Verdict:
    """The study must have a finisher."""
    best, finishers = snapshot.finishers[0], len(snapshot.finishers)
    winner = f"Trial {best.trial}"
    if best.assessment and best.assessment.label_mass < LEAST_MASS:
        return Verdict(
            "bad", "No usable winner", "The model hardly ever answers with a label word."
        )
    if not snapshot.outcome:
        return Verdict("unsure", "No winner yet", f"{winner} leads, and the study is unfinished.")
    if finishers == 1:
        return Verdict(
            "unsure", "Nothing to compare", f"{winner} is the only candidate that finished."
        )
    if too_few_rows(snapshot.plan, snapshot.setup):
        reason = f"{winner} ranks first, on fewer than {LEAST_ROWS} rows: too few to be sure."
        return Verdict("unsure", "No clear winner", reason)
    if not (intervals := snapshot.outcome.intervals):
        return Verdict("unsure", f"{winner} ranks first", "Its lead was not tested.")
    ties = sum(each.tied for each in intervals[1:])
    wins = f"comes first in {intervals[0].wins:.0%} of resamples of the probes"
    wins += " and of the server's drift" * bool(snapshot.setup.drift)
    if not ties:
        return Verdict(
            "good", f"{winner} is the clear winner", f"It {wins}, and no other ties with it."
        )
    count = f"at least {ties}" if intervals[-1].tied and finishers > len(intervals) else ties
    others = f"{count} other candidate{'s are' if ties > 1 else ' is'}"
    reason = f"{winner} ranks first and {wins}; {others} tied with it."
    return Verdict("unsure", "No clear winner", reason)


def on_baseline(snapshot: Snapshot) -> Verdict | None:
    """By the evaluation rows if there are any, and otherwise by the labelled examples."""
    if snapshot.answers and "baseline" in snapshot.answers.predictions:
        ours, theirs = (
            snapshot.truth == snapshot.answers.predictions[m] for m in ("delivered", "baseline")
        )
        reason = (
            f"It is right on {ours.mean():.1%} of the {len(ours):,} evaluation rows, and the "
            f"baseline on {theirs.mean():.1%}."
        )
        clear = paired_p_value(ours, theirs) < 0.05
        return _against(ours.mean() - theirs.mean() if clear else 0, reason)
    right = snapshot.outcome.baseline_right if snapshot.outcome else ()
    if not right:
        return None
    reason = f"The baseline is right on {sum(right)} of {len(right)} labelled examples"
    if not (snapshot.classifier and (estimate := snapshot.classifier.estimate)):
        return _against(0, f"{reason}. Give `eval` rows to compare the two.")
    low, high = wilson(np.mean(right), len(right))
    reason += f", and the classifier is expected to be right on {estimate.value:.0%} of inputs."
    return _against(int(estimate.low > high) - int(estimate.high < low), reason)


def _against(lead: float, reason: str) -> Verdict:
    if lead > 0:
        return Verdict("good", "The classifier beats your baseline", reason)
    if lead < 0:
        return Verdict("bad", "Your baseline beats the classifier", reason)
    return Verdict("unsure", "No clear difference from your baseline", reason)
