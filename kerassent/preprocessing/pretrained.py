"""A pretrained encoder's tokenizer and weights, from the hub or a directory."""

from pathlib import Path
from typing import Any

from kerassent.errors import KerassentError
from kerassent.preprocessing.hub import get_display_name, read_json_file, resolve_model_file
from kerassent.preprocessing.sentencepiece_tokenizer import CLS_ID, SEPARATOR_ID
from kerassent.preprocessing.subwords import BytePairs, CasedWordPieces
from kerassent.preprocessing.tokenizer import Tokenizer, WordTokenizer
from kerassent.preprocessing.vectors import load_sentencepiece, read_vocabulary


class PretrainedEncoder:
    """A BERT, RoBERTa or XLM-R model. `source` is a hub name, or a directory in the hub's layout.

    Attributes:
        shares_pieces: Whether the tokenizer gives a piece to every word that it overlaps.
    """

    tokenizer: WordTokenizer

    def __init__(self, source: str) -> None:
        self.source, self.name = source, get_display_name(source)
        config = read_json_file(source, "config.json")
        model_type, self.size = config.get("model_type"), config.get("hidden_size", 0)
        sentencepiece = (
            load_sentencepiece(source) if model_type in ("bert", "xlm-roberta") else None
        )
        self.shares_pieces = sentencepiece is not None
        if sentencepiece:
            self.tokenizer, self.cls_id = sentencepiece, CLS_ID
            self.separator_ids = [SEPARATOR_ID] * 2
        elif model_type == "bert":
            vocabulary = read_vocabulary(source)
            is_uncased = read_json_file(source, "tokenizer_config.json").get("do_lower_case", True)
            self.tokenizer = (
                Tokenizer(vocabulary)
                if is_uncased
                else Tokenizer(pieces=CasedWordPieces(vocabulary))
            )
            self.cls_id = vocabulary.index("[CLS]")
            self.separator_ids = [vocabulary.index("[SEP]")]
        elif model_type == "roberta":
            ids = read_json_file(source, "vocab.json")
            lines = resolve_model_file(source, "merges.txt").read_text("utf-8").splitlines()
            merges = [line.split() for line in lines if line and not line.startswith("#version")]
            self.tokenizer = Tokenizer(pieces=BytePairs(ids, merges))
            self.cls_id, self.separator_ids = ids["<s>"], [ids["</s>"]] * 2
        else:
            raise KerassentError(
                f"{source} is a {model_type} model. `encoder` takes BERT, RoBERTa or XLM-R."
            )
        self.directory: Path = resolve_model_file(source, "model.safetensors").parent

    def load_backbone(self) -> Any:
        """Load the pretrained weights as a keras-hub backbone."""
        import keras_hub  # slow to import, and only encoders need it

        return keras_hub.models.Backbone.from_preset(str(self.directory.absolute()))
