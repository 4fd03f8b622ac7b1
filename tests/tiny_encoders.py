"""Fixtures: tiny synthetic encoders in the hub's file layout, and exports trained over them."""

import json
import re
from dataclasses import replace
from functools import cache

import pytest

SIZES = {"num_layers": 2, "num_heads": 2, "hidden_dim": 32, "intermediate_dim": 32}


@pytest.fixture(scope="session")
def byte_pairs(toy_examples):
    """The vocabulary and merges of a byte-level BPE model in which each toy word is one token."""
    byte_symbols = [*range(33, 127), *range(161, 173), *range(174, 324)]
    words = {
        word for row in toy_examples for word in re.findall(r"\w+", f"{row.text} {row.category}")
    }
    prefixed = [f"\u0120{word}" for word in sorted(words)]  # U+0120 encodes a leading space
    merges = [
        (word[:length], word[length])
        for word in [*prefixed, "The", "!!", "'s"]
        for length in range(1, len(word))
    ]
    merges = [*dict.fromkeys(merges), ("a", "a"), ("aa", "aa"), ("\u00c3", "\u00a9")]
    tokens = ["<s>", "</s>", *map(chr, byte_symbols), *map("".join, merges)]
    return {token: index for index, token in enumerate(tokens)}, merges


@pytest.fixture(scope="session")
def sources(toy_examples, byte_pairs, tmp_path_factory):
    import keras_hub

    from kerassent.preprocessing.pretrained import PretrainedEncoder

    words = {
        word
        for row in toy_examples
        for word in f"{row.text} {row.category}".replace(",", " ,").replace(".", " .").split()
    }
    encoders = {}
    for family in ("uncased", "cased", "roberta"):
        directory = tmp_path_factory.mktemp(family)
        (directory / "model.safetensors").touch()
        model_type = "roberta" if family == "roberta" else "bert"
        (directory / "config.json").write_text(json.dumps({"model_type": model_type}))
        (directory / "tokenizer_config.json").write_text(
            json.dumps({"do_lower_case": family == "uncased"})
        )
        (directory / "vocab.txt").write_text(
            "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "##s", *sorted(words)])
        )
        (directory / "vocab.json").write_text(json.dumps(byte_pairs[0]))
        (directory / "merges.txt").write_text("\n".join(map(" ".join, byte_pairs[1])), "utf-8")
        encoders[family] = source = PretrainedEncoder(str(directory))
        backbone = (
            keras_hub.models.RobertaBackbone
            if model_type == "roberta"
            else keras_hub.models.BertBackbone
        )
        source.load_backbone = lambda backbone=backbone: backbone(400, **SIZES)
    return encoders


@pytest.fixture(scope="session")
def encoder_run(sources, toy_data, toy_recipe, tmp_path_factory):
    from kerassent.training.runs import run_network
    from kerassent.training.training_data import prepare

    @cache
    def train_once(family):
        config = replace(toy_recipe, learning_rate=2e-3, epochs=8, dropout=0.0)
        tagger_config = (
            replace(config, batch_size=16, options={"depth": 1}) if family == "cased" else None
        )
        name = "pooled" if family == "cased" else "hierarchical"
        data, directory = prepare(toy_data.splits, sources[family]), tmp_path_factory.mktemp(family)
        return run_network(
            name,
            data,
            config,
            0,
            directory,
            tagger_config=tagger_config,
            detect_categories=family == "roberta",
        )

    return train_once
