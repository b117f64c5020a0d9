"""Themes, through `TopicFinder`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from tests.topics.corpus import THEMES, events_of
from wakeline import NotEnoughData, TopicFinder, WakelineError

VAGUE = ["honestly", "pretty", "definitely", "people", "stuff", "totally"]
GREETINGS = ["lmao", "hahaha", "congrats", "wow", "mate", "legend"]
CHINESE = {
    "school": ["老师", "学生", "考试", "作业", "课程"],
    "food": ["餐厅", "米饭", "面条", "饺子", "厨师"],
}


def mixed(groups, n_posts=1500, joiner=" ", vague=VAGUE):
    """Posts of three words from one group and two vague ones, and each post's group."""
    rng = np.random.default_rng(0)
    truth = rng.integers(len(groups), size=n_posts)
    return [
        joiner.join([*rng.choice(groups[t], 3, replace=False), *rng.permutation(vague)[:2]])
        for t in truth
    ], truth


TEXTS, TRUTH = mixed([*THEMES.values(), GREETINGS])


@pytest.fixture(scope="module")
def finder():
    return TopicFinder().fit(events_of(TEXTS))


def test_planted_groups_of_words_are_found_without_their_number(finder):
    assert finder.summary_["method"] == "themes"
    assert len(finder.topics_) == 4
    assert adjusted_rand_score(TRUTH, [names[0] for names in finder.predict(TEXTS)]) == 1
    named = [set(name.split(", ")) for name in finder.topics_.topic]
    assert all(any(words <= set(own) for own in [*THEMES.values(), GREETINGS]) for words in named)
    assert (finder.topics_.coherence > 0.1).all()
    np.testing.assert_allclose(sorted(finder.topics_.post_share), sorted(np.bincount(TRUTH) / 1500))


@pytest.mark.parametrize("partitions", [1, 7])
def test_spark_finds_the_same_themes_under_any_partitioning(finder, spark, partitions):
    events = spark.createDataFrame(events_of(TEXTS).sample(frac=1, random_state=0))
    spark.conf.set("spark.wakeline.partitions", partitions)
    try:
        found = TopicFinder().fit(events.repartition(partitions))
    finally:
        spark.conf.unset("spark.wakeline.partitions")
    pd.testing.assert_frame_equal(found.topics_, finder.topics_, check_exact=True)


def test_a_post_has_several_themes_strongest_first_or_none(finder):
    (baking,), (sailing,) = finder.predict(["flour", "keel"])
    texts = [
        "bread oven yeast loaf, boat mast tide",
        "bread oven yeast, boat mast tide keel",
        "honestly",
        "",
        None,
        "42",
    ]
    assert finder.predict(texts) == [[baking, sailing], [sailing, baking], [], [], [], []]
    assert finder.predict(pd.Series(texts, index=range(5, 11))) == finder.predict(iter(texts))
    assert finder.predict([]) == []


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_texts_of_any_type_get_the_same_themes_in_batches(finder, monkeypatch, dtype):
    texts = [None, None, *TEXTS[:7]]
    themes = finder.predict(texts)
    examples = finder.examples(themes[2][0], texts=texts)
    monkeypatch.setattr("wakeline.api.topic_finder._POSTS_A_BATCH", 2)
    column = pd.Series(texts, range(9, 0, -1), dtype)
    assert finder.predict(column) == themes
    assert finder.examples(themes[2][0], texts=column) == examples


@pytest.mark.parametrize("texts", ["keel", 7, [["keel"], ["mast"]], ["keel", 7], ["\ud800"]])
def test_anything_but_texts_is_refused(finder, texts):
    with pytest.raises(WakelineError, match="a list or a Series of strings"):
        finder.predict(texts)


def test_only_greetings_and_laughter_are_chatter(finder):
    chatter = finder.topics_.query("chatter").topic.tolist()
    assert [chatter] == finder.predict(["legend mate"])


def test_examples_are_posts_on_the_topic(finder):
    (sailing,) = finder.predict(["keel"])[0]
    examples = finder.examples(sailing, 3)
    assert len(set(examples) & set(np.array(TEXTS)[TRUTH == 1])) == 3
    assert finder.examples(sailing, texts=["bread", "a mast"]) == ["a mast"]


def test_a_language_without_spaces():
    texts, truth = mixed(list(CHINESE.values()), 400, "的", ["朋友", "问题", "事情"])
    found = TopicFinder().fit(events_of(texts)).predict(texts)
    assert adjusted_rand_score(truth, [names[0] for names in found]) == 1


def test_the_forms_of_a_word_count_as_one_and_stop_together():
    texts = [text.replace("boat", "boats") if i % 3 else text for i, text in enumerate(TEXTS)]
    finder = TopicFinder().fit(events_of(texts))
    assert " ".join(finder.topics_.words).count("boat") == 1
    assert finder.predict(["boat"]) == finder.predict(["boats"]) != [[]]
    stopped = TopicFinder(settings={"topics.stop_words": "BOAT, flour"}).fit(events_of(texts))
    assert stopped.predict(["boat", "boats", "flour"]) == [[], [], []]
    assert len(stopped.topics_) == 4


def test_words_that_meet_by_chance_make_no_theme(caplog):
    rng = np.random.default_rng(0)
    words = rng.permutation(" ".join(TEXTS).split())
    cuts = np.unique(rng.integers(1, len(words), 1500))
    finder = TopicFinder().fit(events_of([" ".join(post) for post in np.split(words, cuts)]))
    assert finder.summary_["single_words"]
    assert set(finder.topics_.topic) <= set(words)
    assert "too little text" in caplog.text


@pytest.mark.parametrize(("step", "method"), [(1, "given"), (2, "given"), (10, "themes")])
def test_given_topics_are_the_default_only_where_enough_posts_have_them(step, method):
    topics = [["kelp"] if i // 40 % step == 0 else [] for i in range(len(TEXTS))]
    assert TopicFinder().fit(events_of(TEXTS, topics=topics)).summary_["method"] == method


def test_a_few_given_topics_serve_where_the_text_has_none():
    topics = [["kelp"] if i < 40 else [] for i in range(400)]
    finder = TopicFinder().fit(events_of(["the"] * 400, topics=topics))
    assert finder.topics_.topic.tolist() == ["kelp"]
    with pytest.raises(WakelineError, match="cannot be found in a text"):
        finder.predict(["kelp"])


def test_the_paper_keeps_its_words():
    finder = TopicFinder(preset="paper").fit(events_of(TEXTS))
    assert finder.summary_["method"] == "tfidf"
    assert "honestly" in finder.topics_.topic.tolist()


def test_mistakes_are_explained(finder):
    with pytest.raises(NotFittedError):
        clone(finder).predict(["bread"])
    with pytest.raises(WakelineError, match="list or a Series"):
        finder.predict("bread")
    with pytest.raises(WakelineError, match="no topic 'kelp'"):
        finder.examples("kelp")
    with pytest.raises(NotEnoughData, match="no 10 users share a word"):
        TopicFinder().fit(events_of(TEXTS, users=9))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(THEMES["baking"]), min_size=1, max_size=4), min_size=1),
    st.integers(1, 6),
)
@pytest.mark.filterwarnings("error")
def test_any_repetitive_text_gives_topics_that_can_be_applied(posts, count):
    texts = [" ".join(words) for words in posts for _ in range(60)]
    finder = TopicFinder("themes", count).fit(events_of(texts))
    assert 1 <= finder.topics_.topic.nunique() == len(finder.topics_) <= count
    assert any(finder.predict(texts))
