import random

import pytest
import tensorflow as tf

from kerassent.preprocessing.language import WEIGHTS_PATH, load_language_detector

SENTENCES = {
    "ar": "كان الطعام باردا والخدمة بطيئة جدا",
    "cs": "Jídlo bylo studené a obsluha příliš pomalá.",
    "da": "Maden var kold, og tjeneren var meget langsom.",
    "de": "Das Essen war schrecklich.",
    "en": "The soup was cold and the waiter was slow.",
    "es": "La sopa estaba fría y el camarero era muy lento.",
    "fr": "La soupe était froide et le serveur très lent.",
    "hi": "खाना ठंडा था और सेवा बहुत धीमी थी।",
    "hr": "Juha je bila hladna, a konobar uvijek vrlo spor.",
    "id": "Supnya dingin dan pelayannya sangat lambat.",
    "ja": "スープが冷たくて残念でした。",
    "ko": "국이 식었고 직원이 느렸어요.",
    "nl": "De soep was koud en de ober was erg traag.",
    "pt": "A sopa estava fria e o garçom não era muito rápido.",
    "ru": "Суп был холодный, а официант очень медленный.",
    "sk": "Polievka bola studená a čašník veľmi pomalý.",
    "sv": "Soppan var kall och servitören mycket långsam.",
    "sw": "Supu ilikuwa baridi na mhudumu alikuwa polepole sana.",
    "th": "ซุปเย็นและพนักงานช้ามาก",
    "tr": "Çorba soğuktu ve garson çok yavaştı.",
    "vi": "Súp bị nguội và nhân viên phục vụ rất chậm.",
    "zh": "汤是凉的，服务员也很慢。",
}


def detect_languages(texts):
    codes = load_language_detector()(tf.constant(texts, tf.string))
    return [code.decode() for code in codes.numpy()]


@pytest.mark.parametrize(
    "transform",
    [
        str,
        str.lower,
        lambda text: f'<p class="review body">{text}</p> https://example.com/the/page',
    ],
)
def test_supported_languages_are_detected(transform):
    assert detect_languages([transform(text) for text in SENTENCES.values()]) == list(SENTENCES)


def test_short_and_loosely_typed_texts_are_english():
    texts = [
        "",
        " ",
        "ok",
        "pizza 10/10",
        "5",
        "👍👍",
        "!!!",
        "n/a",
        "k",
        "tiramisu",
        "meh",
        "Great!",
        "no wifi",
    ]
    texts += ["app keeps crashin pls fix", "Loved the coq au vin", "The 小笼包 were excellent."]
    assert dict(zip(texts, detect_languages(texts), strict=True)) == dict.fromkeys(texts, "en")


def test_unsupported_languages_and_scripts_are_undetermined():
    texts = [
        "La zuppa era fredda e il cameriere è stato davvero lentissimo.",
        "Zupa była zimna, a kelnerka bardzo powolna.",
        "Keitto oli kylmää ja tarjoilija todella hidas.",
        "Суп був холодний, а офіціантка дуже повільна.",
        "Η σούπα ήταν κρύα.",
        "המרק היה קר",
        "சாப்பாடு நன்றாக இல்லை",
    ]
    assert dict(zip(texts, detect_languages(texts), strict=True)) == dict.fromkeys(texts, "und")


def test_logits_do_not_depend_on_the_batch():
    generator, detector = random.Random(0), load_language_detector()
    alphabet = "".join(SENTENCES.values()) + "\0\n<>&;😀\u0301\U0010ffff"
    texts = ["".join(generator.choices(alphabet, k=generator.randrange(150))) for _ in range(300)]
    forward, backward = (
        detector.compute_logits(tf.constant(rows)) for rows in (texts, texts[::-1])
    )
    tf.debugging.assert_near(forward, backward[::-1], atol=1e-3)
    assert detect_languages([]) == []


def test_mixed_batch_is_detected_in_a_graph():
    detect = tf.function(
        load_language_detector().__call__, [tf.TensorSpec([None], tf.string)], autograph=False
    )
    assert detect([SENTENCES["en"], SENTENCES["de"], ""]).numpy().tolist() == [b"en", b"de", b"en"]
    assert detect([SENTENCES["en"]]).numpy().tolist() == [b"en"]


def test_unspaced_text_is_never_mistaken_for_an_english_token():
    generator = random.Random(0)
    texts = ["".join(generator.choices("汤是凉的服务员也很慢", k=8)) for _ in range(1000)]
    assert set(detect_languages(texts)) == {"zh"}


def test_only_a_prefix_is_read():
    assert detect_languages([SENTENCES["de"] * 10 + SENTENCES["en"] * 2000]) == ["de"]


def test_weights_are_within_the_size_limit():
    assert WEIGHTS_PATH.stat().st_size < 1_500_000
