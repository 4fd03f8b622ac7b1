"""Pretrained encoders in PyTorch, in float32, with each batch padded to its longest row."""

from typing import Any

import torch
import transformers

from benchmarks.timing import measure_rate

Example = dict[str, Any]


def measure_encoder(source: str, examples: list[Example], with_training: bool) -> dict[str, float]:
    """Return examples/s, including tokenization, and the FLOP to score one example."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source, num_labels=3)
    model.get_input_embeddings().requires_grad_(False)  # kerassent's is frozen too
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 1e-5)

    def encode_rows(rows: list[Example]) -> Any:
        pairs = [row["text"] for row in rows], [row["aspect"] for row in rows]
        return tokenizer(*pairs, padding=True, return_tensors="pt")

    def make_batches(size: int, rows: list[Example] = examples) -> list[list[Example]]:
        return [rows[first : first + size] for first in range(0, len(rows), size)]

    @torch.inference_mode()
    def score_batch(rows: list[Example]) -> None:
        model(**encode_rows(rows)).logits.softmax(dim=1)

    def train_batch(rows: list[Example]) -> None:
        optimizer.zero_grad()
        model(**encode_rows(rows), labels=torch.arange(len(rows)) % 3).loss.backward()
        optimizer.step()

    tokens = encode_rows(examples)["attention_mask"].sum().item() / len(examples)
    by_length = sorted(examples, key=lambda row: len(row["text"]))
    results = {
        "scoring": measure_rate(score_batch, make_batches(32), len(examples)),
        "sorted": measure_rate(score_batch, make_batches(32, by_length), len(examples)),
        "single": measure_rate(score_batch, make_batches(1)[:50], 50),
        "flop": 2
        * tokens
        * sum(weight.numel() for weight in model.base_model.encoder.parameters()),
    }
    model.train()
    if with_training:
        results["training"] = measure_rate(train_batch, make_batches(16), len(examples))
    return results
