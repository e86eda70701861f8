from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.fingerprint import NOT_FINGERPRINTED, fingerprint
from tests.support import saved_and_reopened


@dataclass(frozen=True, eq=False)
class Settings:
    values: FloatArray
    limit: float = 1.0
    names: dict[str, float] = field(default_factory=dict)


def test_it_survives_saving_and_notices_every_change():
    settings = Settings(np.array([1.0, np.nan]), 2, {"a": np.inf})
    assert fingerprint(saved_and_reopened(settings)) == fingerprint(settings)
    others = [
        Settings(np.array([1.0, 0.0]), 2, settings.names),
        Settings(settings.values, 3, settings.names),
        Settings(settings.values, 2, {"b": np.inf}),
    ]
    assert len({fingerprint(value) for value in [settings, *others]}) == 4


def test_a_setting_added_with_a_default_outdates_nothing():
    @dataclass(frozen=True, eq=False)
    class Later(Settings):
        added: bool = False

    values = np.zeros(3)
    assert (
        fingerprint(Later(values)) == fingerprint(Settings(values)) != fingerprint(Later(values, added=True))
    )


def test_a_field_that_is_renamed_or_left_out_outdates_nothing():
    @dataclass(frozen=True, eq=False)
    class Later:
        values: FloatArray
        note: str = field(metadata=NOT_FINGERPRINTED)
        names: dict[str, float] = field(default_factory=dict)

    values = np.zeros(3)
    assert fingerprint(Later(values, "any")) == fingerprint(Settings(values))
    assert fingerprint(Later(values + 1, "any")) != fingerprint(Settings(values))
