"""Which words are no topic, judged by the languages that the posts are written in."""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# The ISO lists of these languages hold everyday nouns ("home", "work", "world"); these do not.
_SHORT_LISTS = {
    "da": "DANISH",
    "de": "GERMAN",
    "en": "EN_PLUS",
    "es": "SPANISH",
    "fr": "FRENCH",
    "it": "ITALIAN",
    "nl": "DUTCH",
    "no": "NORWEGIAN",
    "pt": "PORTUGUESE",
    "ru": "RUSSIAN",
    "sv": "SWEDISH",
    "tr": "TURKISH",
}
_PLATFORM_WORDS = "rt mt via amp gt lt quot nbsp http https htt www com html url user"
# Written-language lists miss the light verbs and fillers that social media are full of.
_FILLERS = {
    "en": "able actually ago came cant come comes coming didnt doesnt dont getting gets goes going "
    "gonna got gotta im isnt ive know let lets like lol looks lot make makes making maybe need "
    "needs oh ok okay really said say says sure takes taking thats thing things think told ur use "
    "used using ve vs wanna want wants way went wont yeah yes youre",
    "ru": "всё ещё её который которая которые которых будут могут очень пока почему просто из-за "
    "своих своей свои также эта это этих",
}
_LISTED_BUT_TOPICS = "bill computer fire interest system estado estados estate stato stati"
_MAIN_LANGUAGE_SHARE = 0.005
_STOP_USE_SHARE = 1 / 3


def is_stop_word(words: pa.Array, counts: sparse.csr_array) -> np.ndarray:
    """For each word, given its count in each post.

    A word of a lesser language is stopped only if posts in that language are much of its use, so
    a few German posts do not cost an English corpus the word "war".
    """
    languages = _stop_lists()
    listed = np.column_stack(
        [pc.is_in(words, stop).to_numpy(zero_copy_only=False) for stop in languages.values()]
    )
    stopped = pc.is_in(words, pa.array(_PLATFORM_WORDS.split())).to_numpy(zero_copy_only=False)
    stopped |= listed[:, list(languages).index("en")]
    # Hiragana alone spell Japanese grammar.
    stopped |= pc.match_substring_regex(words, r"^\p{Hiragana}+$").to_numpy(zero_copy_only=False)

    candidates = np.flatnonzero(listed.any(axis=1))
    used, listed = (counts[:, candidates] > 0).astype(np.int32), listed[candidates]
    written_in = _language_of_each_post(used @ sparse.csr_array(listed.astype(np.int32)))
    posts = written_in.sum(axis=0)
    is_main = posts >= max(_MAIN_LANGUAGE_SHARE * posts.sum(), 1)
    uses = (used.T @ written_in).toarray()
    as_stop_word = (uses * (listed & is_main)).sum(axis=1)
    stopped[candidates] |= (as_stop_word > 0) & (as_stop_word >= _STOP_USE_SHARE * uses.sum(axis=1))
    if posts.any():
        stopped[candidates] |= listed[:, posts.argmax()]
    return stopped


def _language_of_each_post(hits: sparse.csr_array) -> sparse.csr_array:
    """Posts × languages of 0/1: the list with most hits, if two or more. Common ones win ties."""
    by_use = np.argsort(-hits.sum(axis=0), kind="stable")
    ranked = hits.astype(np.int16).toarray()[:, by_use]
    decided = np.flatnonzero(ranked.max(axis=1) >= 2)
    language = by_use[ranked.argmax(axis=1)[decided]]
    return sparse.csr_array((np.ones(len(decided), np.int32), (decided, language)), hits.shape)


@cache
def _stop_lists() -> dict[str, pa.Array]:
    import stopwordsiso
    from bm25s import stopwords as short
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    lists = {code: set(stopwordsiso.stopwords(code)) for code in sorted(stopwordsiso.langs())}
    lists |= {code: set(getattr(short, f"STOPWORDS_{n}")) for code, n in _SHORT_LISTS.items()}
    lists["en"] |= ENGLISH_STOP_WORDS
    for code, fillers in _FILLERS.items():
        lists[code] |= set(fillers.split())
    topics = set(_LISTED_BUT_TOPICS.split())
    return {
        code: pa.array([unicodedata.normalize("NFC", word) for word in words - topics])
        for code, words in lists.items()
    }
