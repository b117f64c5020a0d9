import pytest

from wakeline import WakelineError
from wakeline.settings import changed, described, load_settings


def test_overrides_beat_the_file_which_beats_the_preset(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text("seed = 1\n[roles]\nlatest_posts = 50\n")
    settings = load_settings({"seed": "2"}, preset="paper", config=config)
    assert (settings.seed, settings.roles.latest_posts, settings.roles.min_span_days) == (2, 50, 1)
    later = changed(settings, {"roles.method": "rank"})
    assert (later.roles.method, later.roles.latest_posts) == ("rank", 50)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"trajectories.cluster": 3}, "Did you mean trajectories.clusters"),
        ({"trajectory.clusters": 3}, "Did you mean trajectories.clusters"),
        ({"clusters": 3}, "Did you mean trajectories.clusters"),
        ({"trajectories.clusters": "many"}, "trajectories.clusters=many.*'auto'"),
        ({"roles.latest_posts": "0"}, "roles.latest_posts=0: should be greater"),
        ({"roles.lurker_rate": 1}, "below engager_rate"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_setting(overrides, message):
    with pytest.raises(WakelineError, match=message) as raised:
        load_settings(overrides)
    assert "\n" not in str(raised.value)


def test_every_setting_is_described():
    assert [name for name, field in described() if not field.description] == []
