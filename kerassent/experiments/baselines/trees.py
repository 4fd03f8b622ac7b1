"""Dong et al.'s conversion of a dependency parse into a binary tree that ends at the target."""

from typing import NamedTuple

from spacy.tokens import Token

from kerassent.experiments.baselines.language import ParsedExample


class Merge(NamedTuple):
    """Nodes are numbered with the tokens first, and then the merges in order."""

    left: int  # the head's side
    right: int
    relation: str
    height: int


def build_binary_tree(row: ParsedExample) -> list[Merge]:
    """Return the merges in topological order. The last is the root."""
    roots = [token for token in row.doc if token.head == token]
    start = row.head if row.head is not None else roots[0]
    merges: list[Merge] = []

    def list_neighbors(token: Token) -> list[tuple[Token, str, bool]]:
        """Return (token, relation, is dependent) triples, with dependents first."""
        neighbors = [(child, child.dep_, True) for child in reversed(list(token.children))]
        if token.head != token:
            return [*neighbors, (token.head, token.dep_, False)]
        # Chain the sentence roots, so that the whole text is one tree.
        index = roots.index(token)
        return neighbors + [
            (root, "sentence", True) for root in roots[max(index - 1, 0) : index + 2]
        ]

    def convert_subtree(token: Token, parent: Token) -> tuple[int, int]:
        node, height = token.i, 0
        for other, relation, is_dependent in list_neighbors(token):
            if other not in (token, parent):
                subtree, subtree_height = convert_subtree(other, token)
                pair = (node, subtree) if is_dependent else (subtree, node)
                height = max(height, subtree_height) + 1
                merges.append(Merge(*pair, relation, height))
                node = len(row.doc) + len(merges) - 1
        return node, height

    convert_subtree(start, start)
    return merges
