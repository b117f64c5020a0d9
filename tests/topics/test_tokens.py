import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from wakeline.topics.tokens import listed_terms, text_terms


def terms_by_post(terms):
    names = terms.distinct()
    counts = terms.counts(names).toarray()
    return [np.repeat(np.array(names.to_pylist(), object), row).tolist() for row in counts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rain, RAIN;rain!", "rain rain rain"),
        ("see https://example.org/a?b=cats www.example.org pic.example.com/Xy example.com", "see"),
        ("@ann: cc @bob@social.example ann@example.org /u/carol u/dave", "cc"),
        ("fish &amp; chips &#39; <b>peas</b><br/>", "chips fish peas"),
        ("[removed] [deleted]", ""),
        ("2021 3rd 10am 1,000 $5 covid19 G20", "covid19 g20"),
        ("#Tide#Moon #1 #high_water!", "#high_water #moon #tide"),
        ("the baker's won't l’été 'sécurité'", "baker sécurité the été"),
        ("sea\u00a0salt\tand\nsea-weed 🙂kelp❤\ufe0fbed", "and bed kelp salt sea sea weed"),
        ("cafe\u0301 CAFÉ ｃａｆé 𝐂𝐚𝐟é", "café café café café"),
        ("a long harbou…", "long"),
        ("Погода ХОРОШАЯ", "погода хорошая"),
        ("मौसम अच्छा", "अच्छा मौसम"),
        ("الطقس جميل،", "الطقس جميل"),
        ("中国经济的发展http://example.org/x历史", "中国 历史 发展 经济"),
        ("東京オリンピック #東京タワー", "#東京タワー オリンピック 東京"),
        ("อาหารไทยน้ำ", "น้ำ อาหาร ไทย"),
        ("x" * 100_000, ""),
    ],
    ids=lambda text: text[:20],
)
def test_words(text, expected):
    assert terms_by_post(text_terms(pa.array([text]))) == [expected.split()]


@given(st.lists(st.text("abC ,.!-\n", max_size=30), min_size=1, max_size=8))
def test_plain_text_is_counted_as_scikit_learn_does(texts):
    expected = [sorted(CountVectorizer().build_analyzer()(text)) for text in texts]
    assert terms_by_post(text_terms(pa.array(texts))) == expected


@given(st.lists(st.none() | st.text(max_size=20), max_size=6))
def test_any_post_has_the_same_words_alone_as_among_others(texts):
    array = pa.array(texts, pa.string())
    alone = [terms_by_post(text_terms(array.slice(i, 1)))[0] for i in range(len(texts))]
    assert terms_by_post(text_terms(array)) == alone


def test_given_topics_stand_as_they_are_but_for_blanks():
    lists = pa.array([["skipped"], ["C++", "the", None, " "], None, [], ["C++"]]).slice(1)
    assert terms_by_post(listed_terms(lists)) == [["C++", "the"], [], [], ["C++"]]


def test_a_given_topic_is_the_same_however_its_accents_are_encoded():
    assert terms_by_post(listed_terms(pa.array([["cafe\u0301"], ["café"]]))) == [["café"]] * 2
