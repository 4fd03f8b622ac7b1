"""The SavedModel: the preprocessor and the models behind signatures that take raw strings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from kerassent.export.checkpoints import track_weights
from kerassent.export.tagger_runner import TaggerRunner, Tensors, make_tagger_runner
from kerassent.export.tagger_scoring import score_rows, tag_rows
from kerassent.export.tagging import analyze_words
from kerassent.export.warm_up import write_warm_up
from kerassent.models.tagger import AspectTagger
from kerassent.preprocessing.language import load_language_detector
from kerassent.preprocessing.pipeline import MODEL_INPUTS
from kerassent.preprocessing.preprocessor import (
    MAX_CHARACTERS,
    ROW_SIGNATURE,
    Preprocessor,
    ResolvedAspects,
    RowError,
    pad_rows,
    slice_strings,
)
from kerassent.preprocessing.tokenizer import sanitize_utf8
from kerassent.schema.examples import NO_OFFSET

_DEFAULT_OUTPUTS = (
    *("polarity", "confidence", "probabilities", "labels"),
    *("start", "end", "evidence", "error", "language"),
)
_TEXT = ROW_SIGNATURE["text"]
_TERMS = tf.TensorSpec([None], tf.string, "terms")


def save(
    classifier: keras.Model | None,
    preprocessor: Preprocessor,
    labels: Sequence[str],
    path: Path,
    tagger: AspectTagger | None = None,
    languages: Sequence[str] | None = None,
) -> None:
    """Write a SavedModel with its warm-up requests.

    Args:
        classifier: Scores a given aspect. With None, the tagger does.
        labels: The polarity labels, in the order of the logits.
        tagger: Serves `analyze` if it finds aspects, and detects categories that a text lacks.
        languages: If given, each result has a `language`, and any other one is a row error.
    """

    def check_language(text: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        """Whether each text's language is supported, and the `language` output."""
        if not languages:
            return tf.ones(tf.shape(text), tf.bool), {}
        language = load_language_detector()(text)
        return tf.reduce_any(language[:, None] == list(languages), axis=1), {"language": language}

    run_tagger = make_tagger_runner(tagger) if tagger else None

    @tf.function(input_signature=list(ROW_SIGNATURE.values()), autograph=False)
    def detailed(*fields: tf.Tensor) -> Tensors:
        aspects = preprocessor.resolve_aspects(dict(zip(ROW_SIGNATURE, fields, strict=True)))
        is_supported, language = check_language(aspects.text)
        error = tf.where(is_supported, aspects.error, RowError.UNSUPPORTED_LANGUAGE.value)
        aspects = aspects._replace(error=error)
        return _score(aspects, preprocessor, labels, classifier, tagger, run_tagger) | language

    @tf.function(input_signature=[_TEXT, ROW_SIGNATURE["aspect"]], autograph=False)
    def serving_default(text: tf.Tensor, aspect: tf.Tensor) -> Tensors:
        no_offset = tf.fill(tf.shape(text), NO_OFFSET)
        outputs = detailed(text, aspect, tf.fill(tf.shape(text), ""), no_offset, no_offset)
        return {name: outputs[name] for name in _DEFAULT_OUTPUTS if name in outputs}

    signatures = {"serving_default": serving_default, "detailed": detailed}
    if tagger and run_tagger and tagger.finds_aspects:

        @tf.function(input_signature=[_TEXT, _TERMS], autograph=False)
        def analyze_terms(text: tf.Tensor, terms: tf.Tensor) -> Tensors:
            text = sanitize_utf8(text)
            is_too_long = tf.strings.length(text, "UTF8_CHAR") > MAX_CHARACTERS
            is_supported, language = check_language(text)
            error = tf.where(is_supported, "", RowError.UNSUPPORTED_LANGUAGE.value)
            error = tf.where(is_too_long, RowError.LONG_TEXT.value, error)
            text = tf.where(error == "", text, "")
            outputs = analyze_words(tagger, run_tagger, text, preprocessor.tokenizer(text), terms)
            return outputs | language | {"error": error}

        @tf.function(input_signature=[_TEXT], autograph=False)
        def analyze(text: tf.Tensor) -> Tensors:
            return analyze_terms(text, tf.fill(tf.shape(text), ""))

        signatures |= {"analyze": analyze, "analyze_terms": analyze_terms}
    components = {"tagger": tagger.model} if tagger else {}
    if classifier:
        components |= {"classifier": classifier, "segmenter": preprocessor.segmenter.network}
    tf.saved_model.save(track_weights(components), str(path), signatures)
    write_warm_up(path, signatures)


def _score(
    aspects: ResolvedAspects,
    preprocessor: Preprocessor,
    labels: Sequence[str],
    classifier: keras.Model | None,
    tagger: AspectTagger | None,
    run_tagger: TaggerRunner | None,
) -> Tensors:
    error = aspects.error
    if tagger and run_tagger:
        head_ids = [tagger.get_category_index(name) for name in preprocessor.categories]
        head_ids = tf.gather([-1, *head_ids], aspects.category_ids + 1)
        category_ids = tf.maximum(head_ids, 0)
        needs_detection = aspects.is_fallback & (head_ids >= 0)
        if classifier:
            presence = tf.cond(
                tf.reduce_any(needs_detection),
                lambda: tag_rows(run_tagger, aspects, category_ids, needs_detection).presence,
                lambda: tf.zeros(tf.shape(error)),
            )
        else:
            is_unknown = (error == "") & (aspects.word_counts == 0) & (head_ids < 0)
            error = tf.where(is_unknown, RowError.UNKNOWN_CATEGORY.value, error)
            tagged_rows = tag_rows(run_tagger, aspects, category_ids, error == "")
            presence = tagged_rows.presence
        is_absent = needs_detection & (presence < tagger.presence_threshold)
        error = tf.where(is_absent, RowError.NOT_MENTIONED.value, error)
    is_scored = error == ""
    if classifier:
        batch = preprocessor.extract_windows(aspects._replace(error=error))
        grids = pad_rows(batch.by_word, batch.splits[:-1], batch.splits[1:])
        grids["category"] = batch.category
        outputs = classifier({name: grids[name] for name in MODEL_INPUTS}, training=False)
    else:
        grids, outputs = score_rows(tagged_rows, aspects, category_ids, is_scored)

    probabilities = tf.where(is_scored[:, None], tf.nn.softmax(outputs["logits"]), 0.0)
    polarity = tf.gather(list(labels), tf.argmax(probabilities, axis=1))
    attention = _compute_attention(grids, outputs)
    best_clause = tf.argmax(attention["clause_attention"], axis=1)
    start = tf.gather(attention["clause_starts"], best_clause, batch_dims=1)
    end = tf.gather(attention["clause_ends"], best_clause, batch_dims=1)
    return attention | {
        "polarity": tf.where(is_scored, polarity, ""),
        "confidence": tf.reduce_max(probabilities, axis=1),
        "probabilities": probabilities,
        # TF Serving requires the batch size as every output's first dimension.
        "labels": tf.tile([list(labels)], [tf.size(is_scored), 1]),
        "start": aspects.start,
        "end": aspects.end,
        "evidence": slice_strings(aspects.text, start, end, is_scored),
        "error": error,
    }


def _compute_attention(grids: Tensors, outputs: Tensors) -> Tensors:
    """Each word's and clause's span and weight. Each kind of weight sums to 1 over a row."""
    is_word = grids["clauses"] > 0
    clause_count = tf.maximum(tf.reduce_max(grids["clauses"]), 1)
    row_count = tf.shape(is_word)[0]
    # Padding gets segment id -1, which segment ops ignore.
    segment_ids = tf.range(row_count)[:, None] * clause_count + grids["clauses"] - 1
    segment_ids = tf.where(is_word, segment_ids, -1)

    def reduce_by_clause(reduce: Callable, values: tf.Tensor) -> tf.Tensor:
        reduced = reduce(values, segment_ids, row_count * clause_count)
        return tf.reshape(reduced, [row_count, clause_count])

    weights = outputs.get("word_attention")
    if weights is None:  # a model without attention: the aspect's own words
        weights = tf.cast(is_word & (grids["positions"] == 0), tf.float32)
    if "clause_attention" in outputs:
        weights *= tf.gather(
            outputs["clause_attention"], tf.maximum(grids["clauses"] - 1, 0), batch_dims=1
        )
    weights = tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=1, keepdims=True))
    starts = reduce_by_clause(tf.math.unsorted_segment_min, grids["starts"])
    ends = reduce_by_clause(tf.math.unsorted_segment_max, grids["ends"])
    return {
        "word_starts": tf.where(is_word, grids["starts"], NO_OFFSET),
        "word_ends": tf.where(is_word, grids["ends"], NO_OFFSET),
        "word_attention": weights,
        "clause_starts": tf.where(ends >= 0, starts, NO_OFFSET),
        "clause_ends": tf.maximum(ends, NO_OFFSET),
        "clause_attention": reduce_by_clause(tf.math.unsorted_segment_sum, weights),
    }
