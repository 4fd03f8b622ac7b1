"""The fit of the map from multilingual token embeddings to the English phrase vectors.

Run `python -m kerassent.experiments.multilingual_projection` after rebuilding those vectors.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse

from kerassent.data.corpora import load_documents
from kerassent.data.sources import MABSA_LANGUAGES
from kerassent.inference.multilingual_encoder import WEIGHTS_PATH, TokenEmbeddings
from kerassent.inference.phrase_encoder import load_phrase_encoder, normalize_rows
from kerassent.io.writers import write_atomically
from kerassent.schema.documents import Document

_PROJECTION_PENALTY = 1.0
_RESIDUAL_PENALTY = 0.3
_RESIDUAL_COUNT = 20_000
_ITERATION_COUNT = 20
_QUANTIZATION_STEP = 0.015


def read_translation_pairs() -> list[tuple[str, str]]:
    """Return the distinct (translation, English) pairs of M-ABSA's training sentences and terms."""
    english = {_get_line_key(each): each for each in load_documents("mabsa_en")["train"]}
    pairs = (
        pair
        for language in MABSA_LANGUAGES
        for document in load_documents(f"mabsa_{language}")["train"]
        if (original := english.get(_get_line_key(document, language)))
        for pair in _align_phrases(document, original)
    )
    return list(dict.fromkeys(pairs))


def fit_projection(pairs: list[tuple[str, str]], path: Path = WEIGHTS_PATH) -> None:
    """Fit the weights of `MultilingualEncoder` by ridge regression, and write them to `path`.

    Args:
        pairs: Phrases with their English translations. Frequent English words are added, each as
            its own translation.
        path: The `.npz` file to write.
    """
    encoder, embeddings = load_phrase_encoder(), TokenEmbeddings()
    pairs = pairs + [(word, word) for word in encoder.vocabulary if word.isalpha()][:15_000]
    targets = normalize_rows(encoder.encode([english for _, english in pairs]))
    counts, ids = embeddings.count_tokens([phrase for phrase, _ in pairs])
    lengths = np.maximum(counts.sum(axis=1), 1)
    features = scipy.sparse.diags_array(lengths**-0.5) @ counts
    inputs = features @ embeddings.read_rows(ids)
    gram = inputs.T @ inputs + _PROJECTION_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    projection = np.linalg.solve(gram, inputs.T @ targets)

    frequent = np.sort(np.argsort(-features.power(2).sum(axis=0), kind="stable")[:_RESIDUAL_COUNT])
    residuals = _solve_ridge(features[:, frequent], targets - inputs @ projection)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            projection=projection.astype(np.float16),
            residual_ids=ids[frequent].astype(np.int32),
            residuals=np.clip(np.round(residuals / _QUANTIZATION_STEP), -127, 127).astype(np.int8),
            residual_scale=np.float32(_QUANTIZATION_STEP),
        )


def _get_line_key(document: Document, language: str = "en") -> str:
    return document.origin.replace(f"/{language}/", "/")


def _align_phrases(translation: Document, original: Document) -> Iterator[tuple[str, str]]:
    yield translation.text, original.text
    if len(translation.annotations) == len(original.annotations):
        for first, second in zip(translation.annotations, original.annotations, strict=True):
            if first.aspect and second.aspect:
                yield translation.text[slice(*first.aspect)], original.text[slice(*second.aspect)]


def _solve_ridge(features: scipy.sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Solve for all columns of `targets` at once, by Jacobi-preconditioned conjugate gradients."""
    diagonal = features.power(2).sum(axis=0)[:, None] + _RESIDUAL_PENALTY
    residual = features.T @ targets
    solution, direction = np.zeros_like(residual), residual / diagonal
    error = np.vdot(residual, direction)
    for _ in range(_ITERATION_COUNT):
        product = features.T @ (features @ direction) + _RESIDUAL_PENALTY * direction
        step = error / np.vdot(direction, product)
        solution += step * direction
        residual -= step * product
        previous_error, error = error, np.vdot(residual, residual / diagonal)
        direction = residual / diagonal + error / previous_error * direction
    return solution


if __name__ == "__main__":
    fit_projection(read_translation_pairs())
