"""Length-based batching for Python-side code."""

from collections.abc import Iterator, Sequence

import numpy as np


def batch_by_length(
    lengths: Sequence[int] | np.ndarray, max_padded_size: int, max_rows: int = 1000
) -> Iterator[np.ndarray]:
    """Group rows of similar length, longest first, so that batches need little padding.

    Args:
        lengths: The length of each row.
        max_padded_size: The limit on a batch's row count times its longest length. A row that
            exceeds it forms a batch of one.
        max_rows: The limit on a batch's row count.

    Yields:
        The row indices of each batch.

    Example:
        >>> [batch.tolist() for batch in batch_by_length([1, 5, 2], max_padded_size=6)]
        [[1], [2, 0]]
    """
    lengths = np.asarray(lengths, np.int64)
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        row_count = min(max(max_padded_size // max(lengths[order[0]], 1), 1), max_rows)
        yield order[:row_count]
        order = order[row_count:]
