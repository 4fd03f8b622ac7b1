"""The recursive network and AdaRNN (Dong et al. 2014)."""

from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.experiments.baselines.language import embed_tokens, parse_examples
from kerassent.experiments.baselines.linear import fit_linear
from kerassent.experiments.baselines.registry import Classifier, Task
from kerassent.experiments.baselines.sparse_features import C_VALUES, create_hasher, extract_ngrams
from kerassent.experiments.baselines.trees import build_binary_tree
from kerassent.schema.examples import Example

_SIZE = 50
_COMPOSITIONS = 10
_INVERSE_TEMPERATURE = 2.0  # the paper's beta
_RELATION_BUCKETS = 256
_EPOCHS, _BATCH_SIZE = 10, 32

# Token vectors, and merges as rows of (left, right, relation, height).
type Tree = tuple[np.ndarray, np.ndarray]


@keras.saving.register_keras_serializable("kerassent")
class TreeNetwork(keras.layers.Layer):
    """Composes binary trees bottom-up, with one batched step for each height."""

    def __init__(
        self, num_classes: int, compositions: int, use_relations: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.num_classes = num_classes
        self.compositions, self.use_relations = compositions, use_relations
        self.dropout = keras.layers.Dropout(0.3)
        self.leaf = keras.layers.Dense(_SIZE, "tanh")
        self.classifier = keras.layers.Dense(num_classes)

    def build(self, batch_shape: list) -> None:
        self.leaf.build(batch_shape[0])
        self.classifier.build((None, _SIZE))
        # Initialize each composition near the children's mean, so deep leaves affect the root.
        mean = np.tile(np.eye(_SIZE) * 0.7, (2, self.compositions))
        self.kernel = self.add_weight(mean.shape, keras.initializers.RandomNormal(stddev=0.02))
        self.kernel.assign_add(mean)
        self.bias = self.add_weight((_SIZE,), "zeros")
        self.selection_kernel = self.add_weight((2 * _SIZE, self.compositions))
        if self.use_relations:
            self.relations = self.add_weight((_RELATION_BUCKETS, self.compositions), "zeros")

    def get_config(self) -> dict[str, Any]:
        names = ("num_classes", "compositions", "use_relations")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def call(self, batch: list[tf.Tensor], training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the root vectors and their logits. The merges are sorted by height."""
        vectors, merges, level_splits, roots = batch
        nodes = self.leaf(self.dropout(vectors, training=training))

        def compose_level(level: tf.Tensor, nodes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            level_merges = merges[level_splits[level] : level_splits[level + 1]]
            children = tf.reshape(tf.gather(nodes, level_merges[:, :2]), [-1, 2 * _SIZE])
            selection_logits = children @ self.selection_kernel
            if self.use_relations:
                selection_logits += (
                    tf.one_hot(level_merges[:, 2], _RELATION_BUCKETS) @ self.relations
                )
            weights = tf.nn.softmax(_INVERSE_TEMPERATURE * selection_logits)[..., None]
            composed = tf.reshape(children @ self.kernel, [-1, self.compositions, _SIZE])
            parents = tf.tanh(tf.reduce_sum(weights * composed, axis=1) + self.bias)
            return level + 1, tf.concat([nodes, parents], axis=0)

        _, nodes = tf.while_loop(
            lambda level, _: level < tf.size(level_splits) - 1,
            compose_level,
            (0, nodes),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, _SIZE])),
        )
        features = tf.gather(nodes, roots)
        return features, self.classifier(features)


def _build_trees(examples: list[Example], task: Task) -> list[Tree]:
    parsed, trees = parse_examples(examples), []
    for row, vectors in zip(parsed, embed_tokens(parsed, task.vectors), strict=True):
        strings = row.doc.vocab.strings
        merges = [
            (merge.left, merge.right, strings[merge.relation] % _RELATION_BUCKETS, merge.height)
            for merge in build_binary_tree(row)
        ]
        trees.append((vectors, np.array(merges, np.int32).reshape(-1, 4)))
    return trees


def _collate_trees(trees: list[Tree]) -> list[np.ndarray]:
    """Number the nodes of all trees in order of computation: leaves, then merges by height."""
    vectors = np.concatenate([leaves for leaves, _ in trees])
    merges = np.concatenate([tree_merges for _, tree_merges in trees])
    order = np.argsort(merges[:, 3], kind="stable")
    merge_ids = len(vectors) + np.argsort(order)
    roots, leaf, merge = [], 0, 0
    for leaves, tree_merges in trees:
        merge_slice = slice(merge, merge + len(tree_merges))
        node_ids = np.concatenate([leaf + np.arange(len(leaves)), merge_ids[merge_slice]])
        merges[merge_slice, :2] = node_ids[tree_merges[:, :2]]
        roots.append(node_ids[-1])
        leaf, merge = leaf + len(leaves), merge_slice.stop
    level_splits = np.cumsum(np.bincount(merges[:, 3], minlength=2), dtype=np.int32)
    return [vectors, merges[order], level_splits, np.array(roots, np.int32)]


def _fit_network(task: Task, compositions: int, use_relations: bool) -> Any:
    """Train the network, and return a function from examples to root vectors and logits."""
    keras.utils.set_random_seed(task.seed)
    labels = task.splits.labels
    trees, validation_trees = (
        _build_trees(part, task) for part in (task.splits.train, task.splits.validation)
    )
    targets = np.array([labels.index(example.label) for example in task.splits.train], np.int32)
    validation_targets = [labels.index(example.label) for example in task.splits.validation]
    network = TreeNetwork(len(labels), compositions, use_relations)
    sample_batch = [tf.constant(part) for part in _collate_trees(trees[:1])]
    network(sample_batch)
    signature = [tf.TensorSpec([None, *part.shape[1:]], part.dtype) for part in sample_batch]
    optimizer = keras.optimizers.Adagrad(0.03, initial_accumulator_value=1e-3)
    optimizer.build(network.trainable_weights)

    @tf.function(input_signature=[signature, tf.TensorSpec([None], tf.int32)])
    def train_step(batch: list[tf.Tensor], batch_targets: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = network(batch, training=True)[1]
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(batch_targets, logits)
            )
        weights = network.trainable_weights
        optimizer.apply(tape.gradient(loss, weights), weights)

    def predict_roots(trees: list[Tree]) -> list[np.ndarray]:
        starts = range(0, len(trees), 1024)
        parts = [
            network(list(map(tf.constant, _collate_trees(trees[start : start + 1024]))))
            for start in starts
        ]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    generator, epochs = np.random.default_rng(task.seed), []
    for _ in range(_EPOCHS):
        for rows in np.array_split(
            generator.permutation(len(trees)), -(-len(trees) // _BATCH_SIZE)
        ):
            train_step(_collate_trees([trees[row] for row in rows]), targets[rows])
        epochs.append(
            (
                np.mean(predict_roots(validation_trees)[1].argmax(axis=1) == validation_targets),
                network.get_weights(),
            )
        )
    network.set_weights(max(epochs, key=lambda epoch: epoch[0])[1])
    return lambda examples: predict_roots(_build_trees(examples, task))


def _fit_classifier(task: Task, *, compositions: int, use_relations: bool) -> Classifier:
    predict_roots, labels = _fit_network(task, compositions, use_relations), task.splits.labels
    return lambda examples: [labels[index] for index in predict_roots(examples)[1].argmax(axis=1)]


fit_recursive_nn = partial(_fit_classifier, compositions=1, use_relations=False)
fit_adarnn = partial(_fit_classifier, compositions=_COMPOSITIONS, use_relations=False)
fit_adarnn_labels = partial(_fit_classifier, compositions=_COMPOSITIONS, use_relations=True)


def fit_adarnn_comb(task: Task) -> Classifier:
    """An SVM over AdaRNN's root vector, unigrams and bigrams."""
    predict_roots = _fit_network(task, _COMPOSITIONS, use_relations=True)

    def extract_features(examples: list[Example]) -> list[dict[str, float]]:
        return [
            dict(extract_ngrams(row))
            | {f"#root {index}": value for index, value in enumerate(root)}
            for row, root in zip(
                parse_examples(examples), predict_roots(examples)[0].tolist(), strict=True
            )
        ]

    return fit_linear(task, extract_features, create_hasher(), C_VALUES)
