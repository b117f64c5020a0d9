import numpy as np
import pytest

from wakeline import WakelineError
from wakeline.storage.files import LocalFiles
from wakeline.storage.model_files import read_model, write_model


@pytest.fixture
def folder(tmp_path):
    state = {"names": ["é", None], "parts": [{"weights": np.eye(2), "size": np.int64(3)}]}
    write_model(LocalFiles(), str(tmp_path), state)
    return tmp_path


def test_a_state_reads_back(folder):
    state = read_model(LocalFiles(), str(folder))
    assert np.array_equal(state["parts"][0].pop("weights"), np.eye(2))
    assert state == {"names": ["é", None], "parts": [{"size": 3}]}


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        write_model(LocalFiles(), str(tmp_path), {"objects": np.array([{}, None])})


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("arrays.npz", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: b"[]", "damaged"),
        ("model.json", lambda content: content.replace(b'"size": 3', b'"size": 4'), "damaged"),
        ("model.json", lambda content: content.replace(b'"format": 1', b'"format": 9'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_named_as_such(folder, name, change, message):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(WakelineError, match=message):
        read_model(LocalFiles(), str(folder))
