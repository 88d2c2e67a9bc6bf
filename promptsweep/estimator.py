"""A sweep and its classifier as a scikit-learn estimator."""

import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from promptsweep import api
from promptsweep.analysis.results import Results
from promptsweep.launch.models import Loader, ModelCache, adopt_model
from promptsweep.launch.predict import Predictor, joined
from promptsweep.launch.run import run_studies
from promptsweep.search.data.cells import cell_text
from promptsweep.search.models.identity import model_origin
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.prompts.template import escaped, parse_template, slot_name
from promptsweep.search.spec.keys import USUAL_MODEL, Spec
from promptsweep.search.values import Array, digest

_LABEL = "label"
# The folds of a cross-validation share one loaded model. A folder's key changes with its files.
_models: dict[str, ModelCache] = {}


class PromptClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any other keyword is a key of the spec, such as ``encoder`` or ``templates``.

    ``model`` is a name, a folder or a loaded model. ``storage`` keeps the study, which is otherwise
    thrown away. Once fitted it has ``classes_``, ``export_`` and ``estimate_``.
    """

    def __init__(
        self,
        model: Any = USUAL_MODEL,
        *,
        tokenizer: Any = None,
        storage: str | Path | None = None,
        lm_share: float = 1.0,
        **spec_keys: Any,
    ) -> None:
        self.model, self.tokenizer, self.storage, self.lm_share = (
            model,
            tokenizer,
            storage,
            lm_share,
        )
        self.__dict__.update(spec_keys)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if "_" not in (k[0], k[-1])}

    def set_params(self, **params: Any) -> Self:
        if unknown := set(params) - {*self.get_params(), *Spec.model_fields}:
            raise ValueError(f"Invalid parameter {min(unknown)!r}. It is no key of the spec.")
        self.__dict__.update(params)
        return self

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """``X`` and ``unlabelled`` hold texts, or are tables with the template's columns."""
        check_consistent_length(X, y := column_or_1d(y, warn=True))
        check_classification_targets(y)
        own = ("tokenizer", "storage", "lm_share")
        keys = {key: value for key, value in self.get_params().items() if key not in own}
        if not isinstance(self.model, str | Path):
            keys["model"] = getattr(self.model, "name_or_path", "") or type(self.model).__name__
        keys.setdefault("templates", _usual_template(X))
        fields = parse_template(np.ravel(keys["templates"])[0]).fields
        described = keys.get("classes") or {}
        described = described if isinstance(described, dict) else dict.fromkeys(described, "")
        self.classes_ = np.union1d(y, list(described)) if described else np.unique(y)
        # Naming every class keeps apart labels that a file's reader would take for one.
        keys["classes"] = {str(c): described.get(c, "") for c in self.classes_.tolist()}
        keys["examples"] = [row | {_LABEL: str(c)} for row, c in zip(_rows(X, fields), y.tolist())]
        if unlabelled is not None:
            keys["unlabelled"] = _rows(unlabelled, fields) or None
        spec = Spec(**{"name": f"estimator/{digest(repr(keys))[:12]}"} | keys)
        self._settings = spec.model_settings
        with tempfile.TemporaryDirectory() as folder:
            db, names = api.submit(spec, self.storage or Path(folder, "study.db"))
            run_studies(db, names, load=self._loader(None))
            self.export_ = Results(db, spec.name).export()
            db.engine.dispose()
        self.estimate_ = self.export_.estimate
        self._open()
        return self

    def predict_proba(self, X: Any) -> Array:
        """A column for each of ``classes_``. A row with no answer, as an empty one, is even."""
        check_is_fitted(self, "export_")
        parts = self._predictor.classify(_rows(X, self.export_.fields), self.lm_share)
        p = joined(parts, len(self.classes_)).probabilities
        columns = [self.export_.classes.index(str(name)) for name in self.classes_.tolist()]
        return np.nan_to_num(p[:, columns], nan=1 / len(columns))

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_predictor"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "export_" in state:
            self._open()

    def _open(self) -> None:
        self._predictor = Predictor(self.export_, self._loader(self.export_.identity), exact=True)

    def _loader(self, identity: Any) -> Loader:
        model, tokenizer, settings = self.model, self.tokenizer, self._settings
        if not isinstance(model, str | Path):
            return lambda _: adopt_model(model, tokenizer)

        def load(_: object) -> Any:
            if (origin := model_origin(settings.name)) not in _models:
                _models.clear()
            return _models.setdefault(origin, ModelCache())(settings, identity)

        return load


def _usual_template(X: Any) -> str:
    names = list(X.columns) if isinstance(X, pd.DataFrame) and X.shape[1] > 1 else ["text"]
    return (
        "".join(
            f"{escaped(str(name).capitalize())}: {{{slot_name(str(name))}}}\n" for name in names
        )
        + "Label: {label}"
    )


def _rows(X: Any, fields: tuple[str, ...]) -> list[Fields]:
    if isinstance(X, str):
        raise ValueError("X is one string. Give a list of texts.")
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(list(X), dtype=object)
    frame = frame.rename(columns=lambda name: slot_name(str(name)))
    if set(fields) <= set(frame.columns):
        frame = frame[list(fields)]
    elif len(frame) and frame.shape[1] != len(fields):
        raise ValueError(
            f"X has {frame.shape[1]} column(s), and the template needs {list(fields)}."
        )
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    return [dict(zip(fields, (cell_text(cell).strip() for cell in row))) for row in cells]
