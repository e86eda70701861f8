from dataclasses import replace

import pytest

from engine.core.errors import InputError
from engine.core.progress import silent
from engine.models.model import Kind
from engine.study.kinds import KINDS, kind_for
from engine.study.selection import select_models
from engine.study.training import train
from tests.engine.study.plants import QUICK_NETWORKS, usual_plant


@pytest.mark.parametrize("code", Kind)
def test_every_code_has_an_entry_that_its_settings_lead_back_to(code):
    assert kind_for(KINDS[code].settings_from([])).code is code


def test_best_tries_and_names_kinds_by_their_entries_alone(monkeypatch):
    for code, kind in KINDS.items():
        monkeypatch.setitem(KINDS, code, replace(kind, label="Plain", effort=float(code is Kind.LINEAR)))
    (selection,) = select_models(usual_plant(), None, [QUICK_NETWORKS], silent)
    assert [model.name for model in selection.models] == ["Plain"]


def test_settings_that_train_no_kind_are_refused():
    with pytest.raises(InputError, match="not a kind of network"):
        train(usual_plant(), "NOx", replace(QUICK_NETWORKS, kind=Kind.GREYBOX), silent)
