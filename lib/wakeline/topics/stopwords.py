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
_PLATFORM_WORDS = "rt mt via amp gt lt quot nbsp http https htt www com url icymi"
# The short lists miss light verbs, greetings, vague praise and words of time.
_FILLERS = {
    "de": "beim ganz geht gibt gut heute immer ja mal mehr neue schon sollen viele warum wer",
    "en": """able actually ago bad based best better big bit called came cant come comes coming
        continue day days did didnt different doesnt dont ensure getting gets given goes going
        gonna good got gotta great happy hello hey hi im important interesting isnt ive kind know
        let lets like little lol long look looking looks lot make makes making maybe mean means
        need needs new non oh ok okay possible probably really said say says similar specific sure
        takes taking thank thanks thats thing things think time times today told tomorrow tonight
        true try trying ur use used using ve vs wanna want wants way week went wont yeah year
        years yes yesterday youre""",
    "es": "ahora aquí así cada cómo día días gracias hace hacer hoy puede ser si solo va ver vez",
    "fr": "aujourd aussi bien ça cette comme fait faire hui plus quand sans tous tout très être",
    "pt": "agora aqui bem dia fazer hoje pode pra sobre ter tudo vai",
    "ru": """будут время всё год года году день дня ещё её который которая которые которых лет
        могут новая новые новый очень пока почему просто против своей свои своих сегодня также
        эта этих это""",
}
_LISTED_BUT_TOPICS = "bill computer fire interest system estado estados estate stato stati"
_TELLING_HITS = 2
_MAIN_LANGUAGE_SHARE = 0.002
_STOP_USE_SHARE = 1 / 3


def is_platform_word(terms: pa.Array) -> np.ndarray:
    """Words, or hashtags of them, that come from how platforms pass posts on."""
    return _flags(pc.is_in(pc.ascii_ltrim(terms, "#"), pa.array(_PLATFORM_WORDS.split())))


def is_stop_word(words: pa.Array, counts: sparse.csr_array) -> np.ndarray:
    """For each word, given its count in each post.

    A word of a lesser language is stopped only if posts in that language are much of its use, so
    a few German posts do not cost an English corpus the word "war".
    """
    lists = _stop_lists()
    listed = np.column_stack([_flags(pc.is_in(words, stop)) for stop in lists.values()])
    english = list(lists).index("en")
    # Hiragana alone spell Japanese grammar.
    is_grammar = _flags(pc.match_substring_regex(words, r"^\p{Hiragana}+$"))
    stopped = is_platform_word(words) | is_grammar | listed[:, english]

    candidates = np.flatnonzero(listed.any(axis=1))
    used, listed = counts[:, candidates].sign(), listed[candidates]
    listed = listed[:, _main_languages(used, listed, english)]
    hits = used @ listed.astype(np.int32)
    written_in = np.eye(listed.shape[1], dtype=np.int32)[hits.argmax(axis=1)]
    uses = used.T @ (written_in * (hits >= _TELLING_HITS))
    is_mostly_stop = (uses * listed).sum(axis=1) >= _STOP_USE_SHARE * uses.sum(axis=1)
    stopped[candidates] |= listed.any(axis=1) & is_mostly_stop
    return stopped


def _main_languages(used: sparse.csr_array, listed: np.ndarray, first: int) -> list[int]:
    """Each further language must show in words that the earlier ones' lists do not have."""
    main = [first]
    while True:
        unexplained = listed & ~listed[:, main].any(axis=1, keepdims=True)
        hits = used @ sparse.csr_array(unexplained)
        posts = np.bincount(hits.indices[hits.data >= _TELLING_HITS], minlength=listed.shape[1])
        if posts.max() <= _MAIN_LANGUAGE_SHARE * used.shape[0]:
            return main
        main.append(int(posts.argmax()))


def _flags(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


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
