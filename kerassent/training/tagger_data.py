"""The tagger's training data: passages with per-word targets, and batches of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from kerassent.models.tagger import BEGIN, INSIDE, OUTSIDE, TaggerLabels
from kerassent.preprocessing import segmenter
from kerassent.preprocessing.passages import get_tagger_inputs, split_passages
from kerassent.preprocessing.tokenizer import MAX_PIECES, WordTokenizer
from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span

type Arrays = dict[str, np.ndarray]
type CategoryMap = Callable[[str], Iterable[str]]

INPUTS = ("pieces", "shapes")
TAG_HEADS = ("mention_tags", "term_tags", "opinion_tags")
_TOKENIZATION_BATCH = 512


@dataclass(frozen=True)
class EncodedPassages:
    """The tokenized passages of several texts, with their words concatenated."""

    splits: np.ndarray  # (passages + 1,) the index of each passage's first word
    text_splits: np.ndarray  # (texts + 1,) the index of each text's first word
    by_word: Arrays  # pieces, shapes, starts, ends, clause_starts

    def __len__(self) -> int:
        return len(self.splits) - 1


@dataclass(frozen=True)
class TaggerTargets:
    """Probabilities and their loss weights. Zeros mean that a target is unknown.

    Attributes:
        by_word: `TAG_HEADS` and `polarity` are distributions scaled by their weight.
            `categories`, `clause_starts` and each word's links have separate `*_weights`.
        by_passage: The `convention` index, `category_mask`, `category_presence`, and
            `category_polarity`, a (categories, labels) matrix.
        links: (links, 2) indices of an opinion word and a term word, sorted. Other pairs are 0.
    """

    by_word: Arrays
    by_passage: Arrays
    links: np.ndarray
    link_probabilities: np.ndarray

    @classmethod
    def allocate(cls, passages: EncodedPassages, labels: TaggerLabels) -> tuple[Arrays, Arrays]:
        """Zero-filled `by_word` and `by_passage` arrays."""
        category_count, label_count = len(labels.categories), len(labels.polarities)
        word_shapes = dict.fromkeys(TAG_HEADS, (3,)) | {
            "polarity": (label_count,),
            "categories": (category_count,),
            "category_weights": (),
            "clause_starts": (),
            "clause_weights": (),
            "link_weights": (),
        }
        passage_shapes = {
            "convention": (),
            "category_mask": (category_count,),
            "category_presence": (category_count,),
            "category_polarity": (category_count, label_count),
        }
        return (
            {n: np.zeros((passages.splits[-1], *s), np.float16) for n, s in word_shapes.items()},
            {n: np.zeros((len(passages), *s), np.float16) for n, s in passage_shapes.items()},
        )


def keep_category(name: str) -> tuple[str, ...]:
    """The identity `CategoryMap`."""
    return (name,)


def encode_passages(tokenizer: WordTokenizer, texts: Sequence[str]) -> EncodedPassages:
    """Tokenize `texts` and split them into passages, exactly as an export does."""
    clause_segmenter = segmenter.load_segmenter()

    @tf.autograph.experimental.do_not_convert
    def encode_batch(strings: tf.Tensor) -> tuple:
        words = tokenizer(strings)
        by_word = get_tagger_inputs(words) | {"starts": words.starts, "ends": words.ends}
        by_word["clause_starts"] = clause_segmenter(words) != segmenter.INSIDE
        padding = MAX_PIECES - tf.shape(words.pieces)[1]
        by_word["pieces"] = tf.pad(words.pieces, [[0, 0], [0, padding]])
        return split_passages(words).splits, words.splits, by_word

    strings = tf.constant([text.encode("utf-8", "replace") for text in texts], tf.string)
    dataset = tf.data.Dataset.from_tensor_slices(strings).batch(_TOKENIZATION_BATCH)
    *batch_splits, batches = zip(
        *dataset.map(encode_batch, tf.data.AUTOTUNE).as_numpy_iterator(), strict=True
    )
    passage_splits, text_splits = (
        np.cumsum(np.concatenate([[0], *map(np.diff, parts)])) for parts in batch_splits
    )
    by_word = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return EncodedPassages(passage_splits, text_splits, by_word)


def infer_labels(
    documents: Sequence[Document],
    polarities: Sequence[str],
    map_category: CategoryMap = keep_category,
) -> TaggerLabels:
    """The heads that `documents` can train. The first document's convention is the served one."""
    conventions = dict.fromkeys(document.scheme.convention for document in documents)
    inventories = _collect_categories(documents, map_category).values()
    return TaggerLabels(
        polarities=tuple(polarities),
        # A placeholder keeps every head non-empty.
        categories=tuple(sorted(set[str]().union(*inventories))) or ("",),
        conventions=tuple(filter(None, conventions)) or ("",),
    )


def encode_targets(
    documents: Sequence[Document],
    passages: EncodedPassages,
    labels: TaggerLabels,
    map_category: CategoryMap = keep_category,
) -> TaggerTargets:
    """The targets that each document's annotation scheme covers.

    Args:
        passages: `encode_passages` of the documents' texts.
        map_category: Gives the names in `labels.categories` that a source's category stands for.
    """
    by_word, by_passage = TaggerTargets.allocate(passages, labels)
    category_ids = {name: index for index, name in enumerate(labels.categories)}
    inventories = {
        scheme: [category_ids[name] for name in names if name in category_ids]
        for scheme, names in _collect_categories(documents, map_category).items()
    }
    links: set[tuple[int, int]] = set()
    for index, document in enumerate(documents):
        scheme, words = document.scheme, slice(*passages.text_splits[index : index + 2])
        rows = slice(*np.searchsorted(passages.splits, [words.start, words.stop]))
        # Terms from a source without opinion spans train the served convention.
        convention = scheme.convention or labels.conventions[0]
        has_convention = convention in labels.conventions
        if document.language in ("", "en"):  # the segmenter is for English
            by_word["clause_starts"][words] = passages.by_word["clause_starts"][words]
            by_word["clause_weights"][words] = 1
        if has_convention:
            by_passage["convention"][rows] = labels.conventions.index(convention)
        by_passage["category_mask"][rows, inventories.get(scheme, [])] = 1
        tagged_spans: dict[str, list[range]] = defaultdict(list)
        for annotation in document.annotations:
            term, *opinions = (
                align_span(passages, words, span)
                for span in (annotation.aspect, *annotation.opinions)
            )
            tagged_spans["mention_tags"].append(term)
            tagged_spans["opinion_tags"] += opinions
            if scheme.terms == "opinionated" or _has_opinion(annotation):
                tagged_spans["term_tags"].append(term)
            links.update((i, j) for opinion in opinions for i in opinion for j in term)
            for opinion in filter(None, opinions):
                by_word["link_weights"][opinion] = len(opinion) ** -0.5

            polarity = np.equal(labels.polarities, annotation.polarity)
            names = map_category(annotation.category) if annotation.category else ()
            categories = [category_ids[name] for name in names if name in category_ids]
            spans = list(filter(None, (term, *opinions)))
            for span in spans:
                by_word["polarity"][span] += polarity * len(span) ** -0.5
                if categories:
                    by_word["categories"][span.start : span.stop, categories] = 1
                    by_word["category_weights"][span] = len(span) ** -0.5
            annotated_rows = rows
            if spans:
                row = np.searchsorted(passages.splits, spans[0].start, "right") - 1
                annotated_rows = slice(row, row + 1)
            by_passage["category_presence"][annotated_rows, categories] = 1
            by_passage["category_polarity"][annotated_rows, categories] += polarity
        is_annotated = {
            "mention_tags": scheme.terms == "all",
            "term_tags": has_convention and (scheme.convention or scheme.terms == "opinionated"),
            "opinion_tags": has_convention and scheme.convention,
        }
        for head in TAG_HEADS:
            if scheme.terms and is_annotated[head]:
                _write_tags(by_word[head], words, tagged_spans[head], scheme.is_exhaustive)
    for distributions in (by_word["polarity"], by_passage["category_polarity"]):
        distributions /= np.maximum(distributions.sum(axis=-1, keepdims=True), 1)
    pairs = np.array(sorted(links), np.int64).reshape(-1, 2)
    pair_rows = np.searchsorted(passages.splits, pairs, "right")
    pairs = pairs[pair_rows[:, 0] == pair_rows[:, 1]]
    return TaggerTargets(by_word, by_passage, pairs, np.ones(len(pairs), np.float16))


def _has_opinion(annotation: Annotation) -> bool:
    return bool(annotation.opinions) or annotation.polarity != "neutral"


def _collect_categories(
    documents: Sequence[Document], map_category: CategoryMap
) -> dict[AnnotationScheme, set[str]]:
    """The categories that each scheme uses. Its documents say nothing about the others."""
    names: dict[AnnotationScheme, set[str]] = defaultdict(set)
    for document in documents:
        if document.scheme.categories:
            names[document.scheme].update(each.category for each in document.annotations)
    return {
        scheme: {mapped for name in used if name for mapped in map_category(name)}
        for scheme, used in names.items()
    }


def align_span(passages: EncodedPassages, words: slice, span: Span | None) -> range:
    """The indices of the words, among `words`, that overlap `span`."""
    if span is None:
        return range(0)
    first = np.searchsorted(passages.by_word["ends"][words], span.start, "right")
    stop = np.searchsorted(passages.by_word["starts"][words], span.end)
    return range(words.start + first, words.start + stop)


def _write_tags(tags: np.ndarray, words: slice, spans: list[range], is_exhaustive: bool) -> None:
    """Write one-hot BIO tags. Of overlapping spans, the longest is kept."""
    tags[words, OUTSIDE] = is_exhaustive
    for span in sorted(filter(None, spans), key=len, reverse=True):
        if not tags[span.start : span.stop, [BEGIN, INSIDE]].any():
            tags[span] = np.eye(3)[[BEGIN] + [INSIDE] * (len(span) - 1)]


def plan_batches(
    passages: EncodedPassages,
    batch_words: int,
    random: np.random.Generator | None = None,
    rows: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Batches of `rows` (default: all) of similar length, shuffled if `random` is given."""
    rows = np.arange(len(passages)) if rows is None else rows
    lengths = np.diff(passages.splits)[rows]
    noise = random.uniform(1, 1.3, len(lengths)) if random else 1
    order = np.argsort(lengths * noise, kind="stable")
    count = -(-lengths.sum() // batch_words)
    bounds = np.searchsorted(np.cumsum(lengths[order]), np.arange(1, count) * batch_words)
    batches = [batch for batch in np.split(rows[order], bounds) if len(batch)]
    return [batches[index] for index in random.permutation(len(batches))] if random else batches


def get_word_grid(passages: EncodedPassages, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, time) word indices of passages `rows`, and the mask of real words."""
    starts, stops = passages.splits[rows, None], passages.splits[rows + 1, None]
    grid = starts + np.arange((stops - starts).max())
    return np.minimum(grid, stops - 1), grid < stops


def assemble_inputs(passages: EncodedPassages, rows: np.ndarray) -> Arrays:
    """The tagger's padded inputs for passages `rows`."""
    grid, mask = get_word_grid(passages, rows)
    pieces = passages.by_word["pieces"][grid] * mask[..., None]
    width = max(1, np.count_nonzero(pieces.any(axis=(0, 1))))
    return {"pieces": pieces[..., :width], "shapes": passages.by_word["shapes"][grid] * mask}


def assemble_targets(passages: EncodedPassages, targets: TaggerTargets, rows: np.ndarray) -> Arrays:
    """The padded float32 targets for passages `rows`, with `links` as a dense matrix."""
    grid, mask = get_word_grid(passages, rows)
    batch = {name: values[rows].astype(np.float32) for name, values in targets.by_passage.items()}
    for name, values in targets.by_word.items():
        batch[name] = values[grid].astype(np.float32)
        batch[name][~mask] = 0
    batch["links"] = np.zeros((*grid.shape, grid.shape[1]), np.float32)
    for links, start, stop in zip(
        batch["links"], passages.splits[rows], passages.splits[rows + 1], strict=True
    ):
        selected = slice(*targets.links[:, 0].searchsorted([start, stop]))
        links[*(targets.links[selected] - start).T] = targets.link_probabilities[selected]
    return batch


def make_dataset(
    passages: EncodedPassages,
    targets: TaggerTargets,
    batch_words: int,
    seed: int,
    sample_rows: Callable[[np.random.Generator], np.ndarray] | None = None,
) -> tf.data.Dataset:
    """Endless shuffled batches of (inputs, targets), of about `batch_words` words each.

    `sample_rows` gives the passage indices of each epoch, which by default has every passage.
    """

    def assemble(rows: np.ndarray) -> tuple[Arrays, Arrays]:
        return assemble_inputs(passages, rows), assemble_targets(passages, targets, rows)

    def generate() -> Iterator[tuple[Arrays, Arrays]]:
        random = np.random.default_rng(seed)
        while True:
            rows = sample_rows(random) if sample_rows else None
            yield from map(assemble, plan_batches(passages, batch_words, random, rows))

    signature = tf.nest.map_structure(
        lambda values: tf.TensorSpec([None] * values.ndim, values.dtype), assemble(np.arange(1))
    )
    return tf.data.Dataset.from_generator(generate, output_signature=signature).prefetch(4)
