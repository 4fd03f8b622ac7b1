"""A scikit-learn estimator over `kerassent.train`."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from kerassent.api.loading import ModelSource
from kerassent.api.training import train
from kerassent.api.types import Callbacks, PathLike
from kerassent.errors import KerassentError, raise_row_errors
from kerassent.presets.loading import load
from kerassent.schema.labels import POLARITIES, get_polarity_names, normalize_label
from kerassent.training.config import DEFAULT_VECTORS

if TYPE_CHECKING:
    from kerassent.inference.predictor import Predictor

_LABEL_COLUMN = "kerassent_label"


class AspectClassifier(ClassifierMixin, BaseEstimator):
    """Classifies the polarity of (text, aspect) pairs, with scikit-learn's interface.

    `X` is a DataFrame with the columns that `kerassent.train` reads, or a sequence of
    (text, aspect) pairs. `fit` holds out a tenth of its texts for early stopping and calibration.
    The fitted model is kept in memory, so the estimator can be pickled and writes no lasting file.

    Args:
        model: As in `kerassent.train`, like all other parameters.

    Attributes:
        classes_: The sorted distinct values of `y`, in the order of `predict_proba`'s columns.

    Example:
        >>> cross_val_score(AspectClassifier(epochs=4), frame[["text", "aspect"]], frame["label"])
    """

    def __init__(
        self,
        model: str = "hierarchical",
        *,
        vectors: PathLike = DEFAULT_VECTORS,
        encoder: PathLike | None = None,
        start: ModelSource | None = None,
        seed: int = 0,
        recipe: Literal["default", "paper"] = "default",
        epochs: int | None = None,
        learning_rate: float | None = None,
        dropout: float | None = None,
        units: int | None = None,
        balance: float | None = None,
        adversarial: float | None = None,
        merge: Literal["concatenate", "sum", "average"] | None = None,
        callbacks: Callbacks = (),
        text_column: str | None = None,
        aspect_column: str | None = None,
        category_column: str | None = None,
    ) -> None:
        self.model = model
        self.vectors = vectors
        self.encoder = encoder
        self.start = start
        self.seed = seed
        self.recipe = recipe
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.units = units
        self.balance = balance
        self.adversarial = adversarial
        self.merge = merge
        self.callbacks = callbacks
        self.text_column = text_column
        self.aspect_column = aspect_column
        self.category_column = category_column

    def fit(self, X: pd.DataFrame | ArrayLike, y: ArrayLike) -> Self:
        """Train on the texts and aspects `X`, with the class labels `y`."""
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        classes, class_indices = np.unique(y, return_inverse=True)
        labels = _name_classes(classes)
        frame = _to_frame(X).assign(**{_LABEL_COLUMN: np.array(labels)[class_indices]})
        with TemporaryDirectory(prefix="kerassent-") as directory:
            parameters = self.get_params(deep=False)
            predictor = train(frame, out=directory, label_column=_LABEL_COLUMN, **parameters)
            self._export_files = {
                path.relative_to(predictor.path).as_posix(): path.read_bytes()
                for path in predictor.path.rglob("*")
                if path.is_file()
            }
        self.classes_, self._labels, self._predictor = classes, labels, predictor
        return self

    def predict_proba(self, X: pd.DataFrame | ArrayLike) -> np.ndarray:
        """Return (rows, classes) probabilities. A row that cannot be scored raises an error."""
        check_is_fitted(self)
        columns: dict[str, Any] = {
            "text": self.text_column,
            "aspect": self.aspect_column,
            "category": self.category_column,
        }
        predictions = self._predictor.predict_frame(_to_frame(X), **columns)
        errors = predictions["error"].dropna()
        raise_row_errors([f"`X`, index {index}: {error}." for index, error in errors.items()])
        rows = [[row[label] for label in self._labels] for row in predictions["probabilities"]]
        probabilities = np.reshape(rows, (-1, len(self._labels)))
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # undo rounding

    def predict(self, X: pd.DataFrame | ArrayLike) -> np.ndarray:
        """Return the most probable class of each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    @cached_property
    def _predictor(self) -> Predictor:
        """The model of an unpickled estimator. TensorFlow loads exports only from files."""
        with TemporaryDirectory(prefix="kerassent-") as directory:
            for name, content in self._export_files.items():
                path = Path(directory, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            return load(directory)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_predictor"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _to_frame(X: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    pairs = np.asarray(X, dtype=object)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise KerassentError(
            f"`X` must be a DataFrame or (text, aspect) pairs; got shape {pairs.shape}."
        )
    return pd.DataFrame(pairs, columns=["text", "aspect"])


def _name_classes(classes: np.ndarray) -> list[str]:
    """Return a distinct label for each class, which label normalization leaves unchanged.

    Polarities keep their names, so that they match the labels of a `start` model.
    """
    normalized = [normalize_label(str(value)) for value in classes]
    names = list(get_polarity_names(normalized).values())
    if len(set(names).intersection(POLARITIES)) == len(classes):
        return names
    return [f"class {index}" for index in range(len(classes))]
