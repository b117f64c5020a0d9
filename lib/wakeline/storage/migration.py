"""A model of an earlier format, as the JSON values of today's.

Format 1 did not say what kind each object was, and each format left some constants in the code.
They are filled in here with the values that they had, so that a model gives the results it gave.
"""

import json
from typing import Any

from wakeline.hashing import stable_hashes
from wakeline.storage.codec import KIND

Plain = dict[str, Any]


_ADDED_IN_FORMAT_3: dict[str, Plain] = {"users": {"power": 1}, "change_finder": {"reach": 0}}


def migrated(model: Plain, version: int) -> Plain:
    if version < 2:
        model = _from_format_1(model)
    if version < 3:
        model = _with_added(model, _ADDED_IN_FORMAT_3)
    return model


def _with_added(model: Plain, fields: dict[str, Plain]) -> Plain:
    """Every object gets the `fields` of its kind."""
    return json.loads(
        json.dumps(model), object_hook=lambda old: old | fields.get(old.get(KIND, ""), {})
    )


def _from_format_1(model: Plain) -> Plain:
    return _as(
        "model",
        model,
        roles=_as("role_rule", model["roles"]),
        tail_share=0,
        input=_as(
            "input_rules",
            {},
            settings={},
            columns={},
            excluded=None,
            needs_where=False,
            literal=True,
        ),
        trajectories=model["trajectories"] and _trajectories(model["trajectories"]),
        exposure=model["exposure"] and _exposure(model["exposure"]),
    )


def _as(kind: str, old: Plain, /, **changed: Any) -> Plain:
    return old | changed | {KIND: kind}


def _trajectories(old: Plain) -> Plain:
    alphabet, fitter, clusters = old["alphabet"], old["fitter"], old["clusters"]
    topics = alphabet["post_topics"]
    alphabet = _as(
        "alphabet",
        alphabet,
        digests=stable_hashes(alphabet["labels"]).tolist(),
        skips_blank=True,
        post_topics=topics and _topics(topics),
    )
    constants = {"restarts": 4, "max_iter": 100, "tol": 0.01, "borrowed_events": 5, "short_iter": 3}
    start = fitter["start"] and _as("hmm_bank", fitter["start"])
    return _as(
        "trajectories",
        old,
        reader=_as(
            "channel_reader", old["selection"], channels=[alphabet], tie_size=1, align="latest"
        ),
        fitters=_as("fitters", {}, channels=[_as("fitter", fitter, start=start, **constants)]),
        landmarks=_fitted(old["landmarks"]),
        embedding=_as(
            "adaptive_embedding" if old["embedding"]["adaptive"] else "paper_embedding",
            old["embedding"],
            scale_share=0.25,
            noise_share=0.49,
        ),
        clusters=_as(
            "clusters",
            clusters,
            pooled=[_as("hmm_bank", clusters["pooled"])],
            mixture=_as(
                "mixture",
                {},
                components=[_as("hmm_bank", clusters["witnesses"])],
                weights=clusters["witness_weights"],
            ),
            variance=clusters["spread"],
            usual_radii=2,
            medoids=_fitted(clusters["medoids"]),
        ),
        symbols=_as("symbols", old["habits"]),
        norms=None,
        changes=None,
        retired_below=0,
    )


def _fitted(old: Plain) -> Plain:
    sequences, bank = _as("sequences", old["sequences"]), _as("hmm_bank", old["bank"])
    fitted = _as("fitted_users", old, sequences=sequences, bank=bank)
    return _as("users", {}, channels=[fitted], weights=None)


def _topics(old: Plain) -> Plain:
    method, names = old["method"], old["names"]
    if method in ("lda", "nmf"):
        vocabulary = _as("vocabulary", old["vocabulary"])
        matcher = _as("weight_matcher", old, vocabulary=vocabulary, near=0.5)
    elif method == "bertopic":
        matcher = _as("embedding_matcher", old)
    else:
        matcher = _as("term_matcher", {}, kind=method.replace("tfidf", "words"), terms=names)
    # Only the names were kept, and their words were not checked for being rare or ids.
    entries = [[name] if "terms" in matcher else name.split(" (")[0].split(", ") for name in names]
    return _as(
        "topics",
        {"method": method, "names": names, "matcher": matcher, "codebook": entries},
        words=[[]] * len(names),
        chatter=[False] * len(names),
        **dict.fromkeys(["coherence", "shares"], [None] * len(names)),
    )


def _exposure(old: Plain) -> Plain:
    reader = old["reader"]
    columns = [
        # An unknown value had a bit of its own, after the others.
        _as("profile_column", column, if_unknown=[0] * (len(column["cuts"]) + 1) + [1])
        for column in reader["profile"]
    ]
    return _as(
        "exposure",
        old,
        reader=_as(
            "reader",
            reader,
            topics=_topics(reader["topics"]),
            vocabulary=_as("vocabulary", reader["vocabulary"]),
            profile=_as("profile_bits", {}, columns=columns),
            windows=None,
            style_marks=["http", "#", "@", " ", "?", "!", ":", ".", ",", '"'],
        ),
        estimator=_estimator(old["estimator"]),
        horizon=_as("horizon", old["horizon"], kind="fixed" if old["horizon"]["fixed"] else "auto"),
        baseline=_as("baseline", old["baseline"]),
        learning_variance=[0.0] * len(reader["topics"]["names"]),
    )


def _estimator(old: Plain) -> Plain:
    if old["name"] == "ensemble":
        sharpness = {"embedding_sharpness": 15, "likelihood_sharpness": 2}
        return _as(
            "ensemble",
            old,
            panel=_as("panel", old["panel"], **sharpness, damping=0.01),
            blend_weight=old["user_say"],
            scales=_as("input_scales", {}, embedding=5, profile=4, variety=3, repeats=9),
        )
    constants = {"linear": {"constant": 100.0}, "poisson": {"prior": 0.3, "sweeps": 30}}
    return _as(old["name"], old | constants.get(old["name"], {}))
