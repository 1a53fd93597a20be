"""A field added to a `Value` after a release leaves older pickles and digests valid."""

import pickle
import sys

from caustica.base.digest import digest
from caustica.base.values import Value, value_type


@value_type
class Toy(Value):
    albedo: float
    roughness: float = 0.0
    sheen: float = 0.0

    def __init__(self, albedo, roughness=0.0, sheen=0.0):
        self._set(albedo=albedo, roughness=roughness, sheen=sheen)


@value_type
class ReleasedToy(Value):
    __qualname__ = "Toy"
    albedo: float

    def __init__(self, albedo):
        self._set(albedo=albedo)


def test_older_pickle_gets_the_default(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules[__name__], "Toy", ReleasedToy)
        stored = pickle.dumps(ReleasedToy(0.5))
    loaded = pickle.loads(stored)
    assert loaded == Toy(0.5)
    assert vars(loaded) == vars(Toy(0.5))


def test_other_values_survive_a_pickle():
    assert pickle.loads(pickle.dumps(Toy(0.5, 0.25))).roughness == 0.25


def test_default_is_left_out_of_the_digest():
    assert digest(Toy(0.5)) == digest(ReleasedToy(0.5))


def test_other_values_change_the_digest():
    toys = Toy(0.5), Toy(0.5, roughness=0.25), Toy(0.5, sheen=0.25), Toy(0.5, 0.25, 0.25)
    assert len({digest(toy) for toy in toys}) == len(toys)
