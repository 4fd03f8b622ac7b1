import random

from kerassent.data.overlap import remove_overlapping_documents
from kerassent.schema.documents import Document


def test_equal_containing_and_contained_texts_are_removed():
    held_out = [
        "It wasn't (very) good.",
        "The kettle leaks at the base. I sent it straight back today.",
    ]
    removed = [
        "it was n't -LRB- very -RRB- good",
        "The kettle leaks at the base",
        f"Oh no. {held_out[1]} Bye.",
    ]
    kept = [
        "The kettle",
        "Well, it wasn't very good.",
        "Unrelated text of more than twenty letters",
    ]
    documents = remove_overlapping_documents(
        list(map(Document, removed + kept)), map(Document, held_out)
    )
    assert [document.text for document in documents] == kept


def test_result_equals_a_brute_force_search():
    generator = random.Random(0)
    source = "".join(generator.choices("ab", k=1500))
    starts = generator.choices(range(1400), k=330)
    texts = [source[start : start + generator.randint(15, 50)] for start in starts]
    candidates, held_out = texts[30:], texts[:30]
    expected = [
        a
        for a in candidates
        if not any(a == b or (min(len(a), len(b)) >= 20 and (a in b or b in a)) for b in held_out)
    ]
    documents = remove_overlapping_documents(
        list(map(Document, candidates)), map(Document, held_out)
    )
    assert [document.text for document in documents] == expected
    assert 0 < len(expected) < len(candidates)
