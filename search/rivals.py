"""What the classifier is compared with: the user's present prompt, and embedding centroids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.classifier import Classifier
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.predictions import predicted, probabilities
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.prompts.retrieval import class_centres, class_texts
from promptsweep.search.space.axes import own_label_words
from promptsweep.search.values import Value


class Answers(Value):
    """Each method's class for some evaluation rows, as column numbers."""

    predictions: dict[str, list[int]]
    confidence: list[float]  # the classifier's

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        return cls(
            predictions={
                method: [answer for part in parts for answer in part.predictions[method]]
                for method in parts[0].predictions
            },
            confidence=[each for part in parts for each in part.confidence],
        )


def answer_all(
    observer: Observer, plan: Plan, classifier: Classifier, rows: Sequence[Fields]
) -> Answers:
    found = classifier.classify(observer, rows)
    answers = {"delivered": predicted(found.probabilities)}
    if plan.settings.encoder:
        answers["nearest_centroid"] = nearest_centroid(observer, plan, rows)
    if plan.settings.baseline:
        answers["baseline"] = baseline_predictions(observer, plan, rows)
    return Answers(
        predictions={method: each.tolist() for method, each in answers.items()},
        confidence=np.nan_to_num(found.confidence).tolist(),
    )


def nearest_centroid(observer: Observer, plan: Plan, rows: Sequence[Fields]) -> NDArray[np.int64]:
    """The class whose examples, word and description have the nearest mean embedding."""
    encoder, words = plan.settings.encoder or "", dict(zip(plan.classes, own_label_words(plan)[0]))
    known = [*plan.labelled, *class_texts(words, plan.settings.descriptions)]
    vectors = observer.embed(encoder, [example.fields for example in known])
    similarity = observer.embed(encoder, rows) @ class_centres(vectors, known, plan.classes).T
    nearest: NDArray[np.int64] = similarity.argmax(1)
    return nearest


def baseline_predictions(
    observer: Observer, plan: Plan, rows: Sequence[Fields]
) -> NDArray[np.int64]:
    """The prompt as the user wrote it: with no examples added, and no calibration."""
    prompt = Prompt(
        template=plan.settings.baseline or "",
        format=observer.model.formats[0],
        examples=(),
        label_words=dict(zip(plan.classes, own_label_words(plan)[0])),
    )
    (seen,) = observer.observe([prompt], rows)
    return predicted(probabilities(seen.log_p))
