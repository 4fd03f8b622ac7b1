"""SVM-indep and SVM-dep (Jiang et al. 2011), and Sentiue (Saias 2015)."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from spacy.tokens import Token

from kerassent.experiments.baselines.language import (
    NEGATIONS,
    ParsedExample,
    load_lexicon,
    parse_examples,
)
from kerassent.experiments.baselines.linear import fit_linear
from kerassent.experiments.baselines.registry import Classifier, Task
from kerassent.schema.examples import Example

type Features = Iterator[tuple[str, float]]

C_VALUES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


def create_hasher() -> FeatureHasher:
    return FeatureHasher(2**17, alternate_sign=False)


def extract_ngrams(row: ParsedExample) -> Features:
    """Punctuation, emoticons and hashtags are tokens too, and so are among the unigrams."""
    words = [token.lower_ for token in row.doc]
    yield from ((gram, 1) for gram in words + [" ".join(pair) for pair in pairwise(words)])


def _extract_lexicon_counts(row: ParsedExample) -> Features:
    valences = [load_lexicon().get(token.lower_, 0) for token in row.doc]
    yield "#positive", sum(valence > 0 for valence in valences)
    yield "#negative", sum(valence < 0 for valence in valences)


def _extract_target_relations(row: ParsedExample) -> Features:
    """Jiang's rules: the words that take the target as an argument, or that describe it."""
    if (target := row.head) is None:
        return
    while target.dep_ in ("compound", "poss", "conj", "appos"):  # his "extended targets"
        target = target.head
    verb = target.head
    related = [(word, "arg1") for word in target.children if word.dep_ in ("amod", "compound")]
    if target.dep_ in ("dobj", "dative", "attr"):
        related.append((verb, "arg2"))
    if target.dep_ == "pobj":
        related.append((verb.head, "arg2"))
    if target.dep_.startswith("nsubj"):
        transitive = any(word.dep_ == "dobj" for word in verb.children)
        related.append((verb, "arg1" if transitive else "it_arg1"))
        roles = {"acomp": "cp_arg1", "attr": "cp_arg1", "advmod": f"arg1_v_{verb.lemma_}"}
        related += [(word, roles[word.dep_]) for word in verb.children if word.dep_ in roles]
    sentences = list(row.doc.sents)
    for previous, sentence in pairwise(sentences):  # "Nikon. Great."
        words = [word for word in sentence if word.is_alpha]
        if previous.start <= target.i < previous.end and len(words) == 1:
            related.append((words[0], "arg"))
    for word, role in related:
        negated = any(other.dep_ == "neg" for other in [*word.children, *word.head.children])
        yield f"{'neg-' * negated}{word.lemma_.lower()}_{role}", 1


def _extract_sentiue_features(row: ParsedExample) -> Features:
    tokens = list(row.doc)

    def get_next_bigram(token: Token) -> str:
        return " ".join(other.lemma_.lower() for other in tokens[token.i + 1 : token.i + 3])

    for token in tokens:
        yield token.lemma_.lower(), 1
        yield f"#tag {token.tag_}", 0.3
        if token.pos_ in ("VERB", "AUX"):
            yield f"#after verb {get_next_bigram(token)}", 1
        if token.lower_ in NEGATIONS:
            yield "#negation", 1
            yield f"#after negation {get_next_bigram(token)}", 1
        if valence := load_lexicon().get(token.lower_):
            previous = tokens[max(token.i - 3, 0) : token.i]
            negated = any(other.lower_ in NEGATIONS for other in previous)
            yield f"#opinion {valence > 0} {negated}", 1
            if token.i >= len(tokens) - 5:
                yield f"#closing opinion {valence > 0} {negated}", 1
    yield from ((f"#aspect {part}", 1) for part in row.example.category.split("#"))


def _fit_classifier(
    task: Task, *extractors: Callable[[ParsedExample], Features], estimator_class: type = LinearSVC
) -> Classifier:
    def extract_features(examples: list[Example]) -> list[dict[str, float]]:
        return [
            dict(pair for extractor in extractors for pair in extractor(row))
            for row in parse_examples(examples)
        ]

    scale = 1 if estimator_class is LinearSVC else 10
    return fit_linear(
        task,
        extract_features,
        create_hasher(),
        [scale * c_value for c_value in C_VALUES],
        estimator_class,
    )


def fit_svm_indep(task: Task) -> Classifier:
    return _fit_classifier(task, extract_ngrams, _extract_lexicon_counts)


def fit_svm_dep(task: Task) -> Classifier:
    return _fit_classifier(task, extract_ngrams, _extract_lexicon_counts, _extract_target_relations)


def fit_sentiue(task: Task) -> Classifier:
    return _fit_classifier(
        task, _extract_sentiue_features, _extract_lexicon_counts, estimator_class=LogisticRegression
    )
