"""The stored model, format 3: every kind of object in it, and the fields of each.

The names on the left of each entry are the format, and must not change. To rename an attribute
in the code, write its field as `stored_name=attribute`. To add or remove a field, raise
`FORMAT_VERSION` and add a step to `migration`.
"""

from typing import NamedTuple

from wakeline.exposure.circulation import Windows
from wakeline.exposure.estimators.attention.associations import Associations
from wakeline.exposure.estimators.attention.estimator import Attention
from wakeline.exposure.estimators.attention.features import Features
from wakeline.exposure.estimators.ensemble.blend import Ensemble
from wakeline.exposure.estimators.ensemble.inputs import InputScales
from wakeline.exposure.estimators.ensemble.panel import Panel
from wakeline.exposure.estimators.linear import Linear
from wakeline.exposure.estimators.neighbours import ConditionalNearest, Nearest
from wakeline.exposure.estimators.paper import EncoderDecoder
from wakeline.exposure.estimators.poisson import PoissonFactors
from wakeline.exposure.estimators.trivial import Copy, Popularity
from wakeline.exposure.model import Baseline, ExposureModel
from wakeline.exposure.reading import PostReader
from wakeline.hmm import HMMBank, Sequences
from wakeline.model import InputRules, Model
from wakeline.results.exposure import Horizon
from wakeline.topics.codebook import CodebookMatcher
from wakeline.topics.embedding import EmbeddingMatcher
from wakeline.topics.matchers import TermMatcher, ThemeMatcher, WeightMatcher
from wakeline.topics.model import TopicModel
from wakeline.topics.vocabulary import Vocabulary
from wakeline.trajectories.changes import ChangeFinder
from wakeline.trajectories.channels.form import Forms
from wakeline.trajectories.channels.labels import Alphabet, WithMissing
from wakeline.trajectories.channels.reader import ChannelReader
from wakeline.trajectories.channels.timing import Hours, Pauses
from wakeline.trajectories.clustering.chains import MarkovChains
from wakeline.trajectories.clustering.clusters import Clusters
from wakeline.trajectories.clustering.distance import Fitted
from wakeline.trajectories.clustering.fitter import Fitter
from wakeline.trajectories.clustering.mixture import Mixture
from wakeline.trajectories.clustering.spectral import (
    AdaptiveEmbedding,
    PaperEmbedding,
    WideEmbedding,
)
from wakeline.trajectories.clustering.users import Fitters, Users
from wakeline.trajectories.habits import Norms, Symbols
from wakeline.trajectories.model import TrajectoryModel
from wakeline.users.profiles import Column, ProfileBits
from wakeline.users.roles import RoleRule

FORMAT_VERSION = 3


class Kind(NamedTuple):
    type: type
    fields: str

    @property
    def attributes(self) -> dict[str, str]:
        """The attribute behind each stored field."""
        return {f.partition("=")[0]: f.rpartition("=")[2] for f in self.fields.split()}


_LOCAL_SCALING = "weights projection eigenvalues nearest scales floor scale_share noise_share"
KINDS = {
    "model": Kind(Model, "seed roles=rule window history tail_share input trajectories exposure"),
    "role_rule": Kind(RoleRule, "lurker_rate engager_rate min_span_days latest_posts"),
    "input_rules": Kind(InputRules, "settings columns excluded needs_where literal"),
    # Trajectories
    "trajectories": Kind(
        TrajectoryModel,
        "reader fitters landmarks landmark_clusters embedding clusters symbols norms changes "
        "numbers retired_below paths",
    ),
    "alphabet": Kind(
        Alphabet, "source labels digests skips_blank pooled pause_minutes post_topics"
    ),
    "with_missing": Kind(WithMissing, "alphabet"),
    "pauses": Kind(Pauses, "edges window"),
    "hours": Kind(Hours, "timezone width"),
    "forms": Kind(Forms, ""),
    "channel_reader": Kind(
        ChannelReader,
        "channels tie_size min_events max_events align place_short polarised_share subset",
    ),
    "fitters": Kind(Fitters, "channels"),
    "users": Kind(Users, "channels weights power"),
    "fitter": Kind(
        Fitter,
        "start_prior transition_prior emission_prior start seed engine restarts max_iter tol "
        "borrowed_events short_iter",
    ),
    "fitted_users": Kind(Fitted, "sequences bank own"),
    "sequences": Kind(Sequences, "symbols offsets"),
    "hmm_bank": Kind(HMMBank, "start transition emission iterations converged objective"),
    "markov_chains": Kind(MarkovChains, "order log_probabilities"),
    "mixture": Kind(Mixture, "components weights"),
    "paper_embedding": Kind(PaperEmbedding, "weights projection eigenvalues"),
    "adaptive_embedding": Kind(AdaptiveEmbedding, _LOCAL_SCALING),
    "wide_embedding": Kind(WideEmbedding, _LOCAL_SCALING),
    "clusters": Kind(
        Clusters,
        "shares pooled mixture by_likelihood centres prototypes prototype_clusters variance "
        "medoids radii usual_radii",
    ),
    "symbols": Kind(Symbols, "shares run_lengths"),
    "norms": Kind(Norms, "means between within"),
    "change_finder": Kind(
        ChangeFinder, "chains=models steady least_evidence least_events false_discovery_rate reach"
    ),
    # Topics
    "topics": Kind(TopicModel, "method names matcher words coherence chatter codebook shares"),
    "term_matcher": Kind(TermMatcher, "kind terms"),
    "theme_matcher": Kind(
        ThemeMatcher, "vocabulary vectors centres priors min_length first_cosine further_cosine"
    ),
    "weight_matcher": Kind(WeightMatcher, "vocabulary weights near"),
    "embedding_matcher": Kind(EmbeddingMatcher, "encoder centres min_cosines"),
    "codebook_matcher": Kind(CodebookMatcher, "entries"),
    "vocabulary": Kind(Vocabulary, "words"),
    # Exposure
    "exposure": Kind(
        ExposureModel, "reader estimator latest_posts horizon baseline learning_variance"
    ),
    "reader": Kind(PostReader, "topics vocabulary labels profile threshold windows style_marks"),
    "windows": Kind(Windows, "days prior_posts in_training enough_posts"),
    "profile_bits": Kind(ProfileBits, "columns"),
    "profile_column": Kind(Column, "name kind cuts today if_unknown"),
    "horizon": Kind(Horizon, "posts low high fixed kind"),
    "baseline": Kind(Baseline, "engagers posts exposed topic_posts"),
    "copy": Kind(Copy, ""),
    "popularity": Kind(Popularity, "shares"),
    "nearest": Kind(Nearest, "vectors"),
    "conditional_nearest": Kind(ConditionalNearest, "vectors"),
    "poisson": Kind(PoissonFactors, "shape rate prior sweeps"),
    "linear": Kind(Linear, "weights scaling constant"),
    "paper": Kind(EncoderDecoder, "layers"),
    "ensemble": Kind(
        Ensemble, "panel profile_weights topic_network user_networks blend_weight scales"
    ),
    "attention": Kind(
        Attention,
        "features layers freedom log_limit lengths mean_posts mean_days horizon horizon_kind "
        "threshold",
    ),
    "attention_features": Kind(
        Features, "panel associations profile_weights scales usual centres spreads usual_limit"
    ),
    "associations": Kind(Associations, "sums users prior_users damping"),
    "input_scales": Kind(InputScales, "embedding profile variety repeats"),
    "panel": Kind(
        Panel,
        "activity lift members starts unused axes positions "
        "embedding_sharpness likelihood_sharpness damping",
    ),
}
