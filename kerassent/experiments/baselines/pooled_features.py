"""Target-dep and Target-dep+ (Vo and Zhang 2015): word vectors pooled around the target."""

from functools import partial

import numpy as np
from sklearn.preprocessing import MinMaxScaler

from kerassent.experiments.baselines.language import (
    ParsedExample,
    embed_tokens,
    load_lexicon,
    parse_examples,
)
from kerassent.experiments.baselines.linear import fit_linear
from kerassent.experiments.baselines.registry import Classifier, Task
from kerassent.schema.examples import Example

_POOLING_FUNCTIONS = (np.max, np.min, np.mean, np.std, np.prod)


def _compute_context_masks(row: ParsedExample, with_lexicon: bool) -> list[np.ndarray]:
    indices = np.arange(len(row.doc))
    target = np.isin(indices, [token.i for token in row.target])
    left = indices < (row.target[0].i if row.target else len(indices))
    right = indices > (row.target[-1].i if row.target else -1)
    contexts = [indices >= 0, left, target, right]
    if with_lexicon:
        is_opinion = np.array([token.lower_ in load_lexicon() for token in row.doc], bool)
        contexts += [left & is_opinion, right & is_opinion]
    return contexts


def _fit_classifier(task: Task, *, with_lexicon: bool) -> Classifier:
    def pool_vectors(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors if len(vectors) else np.zeros((1, vectors.shape[1]), np.float32)
        return np.concatenate([pool(vectors, axis=0) for pool in _POOLING_FUNCTIONS])

    def extract_features(examples: list[Example]) -> np.ndarray:
        parsed = parse_examples(examples)
        return np.stack(
            [
                np.concatenate(
                    [
                        pool_vectors(vectors[mask])
                        for mask in _compute_context_masks(row, with_lexicon)
                    ]
                )
                for row, vectors in zip(parsed, embed_tokens(parsed, task.vectors), strict=True)
            ]
        )

    return fit_linear(task, extract_features, MinMaxScaler((-1, 1)), (1e-4, 3e-4, 1e-3))


fit_target_dep = partial(_fit_classifier, with_lexicon=False)
fit_target_dep_plus = partial(_fit_classifier, with_lexicon=True)
