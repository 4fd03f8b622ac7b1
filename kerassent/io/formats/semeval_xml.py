"""The XML of SemEval and MAMS."""

from collections.abc import Iterator
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from kerassent.errors import KerassentError
from kerassent.io.formats.annotated import AnnotatedText, make_annotated_reader
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, RowUnit

# In order of precedence: SemEval-2014 labels terms and categories separately.
_ANNOTATION_TAGS = ("Opinion", "aspectTerm", "aspectCategory")


def open_xml(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read the `sentence` elements of an XML file."""
    try:
        with file.open_text() as stream:
            root = ElementTree.fromstring(stream.read().lstrip())
    except ParseError as error:
        raise KerassentError(f"{file}: not well-formed XML ({error}).") from None
    except DefusedXmlException:
        raise KerassentError(f"{file}: declares XML entities. Expand them first.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    tag = next((tag for tag in _ANNOTATION_TAGS if root.find(f".//{tag}") is not None), "Opinion")

    def iter_texts() -> Iterator[AnnotatedText]:
        for number, sentence in enumerate(root.iter("sentence"), 1):
            annotations = [
                {
                    "aspect": element.get("term") or element.get("target", ""),
                    "category": element.get("category", ""),
                    "start": element.get("from", ""),
                    "end": element.get("to", ""),
                    "label": element.get("polarity", ""),
                }
                for element in sentence.iter(tag)
            ]
            yield AnnotatedText(number, sentence.findtext("text", ""), annotations)

    return make_annotated_reader(iter_texts, options, unit, "XML", "sentence")
