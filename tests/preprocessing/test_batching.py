from hypothesis import given
from hypothesis import strategies as st

from kerassent.preprocessing.batching import batch_by_length


@given(st.lists(st.integers(0, 30)), st.integers(1, 40), st.integers(1, 5))
def test_batches_partition_the_rows_within_both_limits(lengths, max_padded_size, max_rows):
    batches = list(batch_by_length(lengths, max_padded_size, max_rows))
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    for batch in batches:
        padded_size = len(batch) * max(lengths[row] for row in batch)
        assert len(batch) <= max_rows and (len(batch) == 1 or padded_size <= max_padded_size)
