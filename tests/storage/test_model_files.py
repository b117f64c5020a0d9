import inspect

import numpy as np
import pytest

from wakeline import WakelineError
from wakeline.storage.files import LocalFiles
from wakeline.storage.model_files import read_model, write_model
from wakeline.storage.schema import KINDS


@pytest.fixture
def folder(small, tmp_path):
    write_model(LocalFiles(), str(tmp_path), small.run.model)
    return tmp_path


@pytest.mark.parametrize("name", KINDS)
def test_the_schema_lists_every_field(name):
    kind = KINDS[name]
    assert set(kind.attributes.values()) == set(inspect.signature(kind.type).parameters)


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        write_model(LocalFiles(), str(tmp_path), {"objects": np.array([{}, None])})


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("arrays.npz", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: b"[]", "damaged"),
        ("model.json", lambda content: content.replace(b'"seed": 0', b'"seed": 4'), "damaged"),
        ("model.json", lambda content: content.replace(b'"format": ', b'"format": 9'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_named_as_such(folder, name, change, message):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(WakelineError, match=message):
        read_model(LocalFiles(), str(folder))
