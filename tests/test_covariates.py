"""Covariates as people type them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sk_perslay as skp


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(graph=skp.Graphs.from_networkx([nx.path_graph(2)] * len(frame)))


def fitted(**columns):
    return skp.CovariateUnion([("pooled", skp.PooledAttributes())]).fit(table(**columns))


def encoded(union, **columns):
    found = union.transform(table(**columns))
    return found.features[:, [name.startswith("covariates__") for name in found.feature_names]].tolist()


@pytest.mark.filterwarnings("error")
def test_case_is_passed_over_in_words_and_kept_in_symbols():
    union = fitted(sex=["male", "Male", "male", "female", "FEMALE ", "female"], gene=["AA", "Aa", "aa"] * 2)
    assert union.covariates_["sex"]["categories"] == ["female", "male"]
    assert encoded(union, sex=["MALE", "Female"], gene=["Aa", "aa"]) == [[0, 1, 0, 1, 0], [1, 0, 0, 0, 1]]
    with pytest.warns(UserWarning, match=r"'sex' of X holds \['m'\].*\['female', 'male'\]"):
        assert encoded(union, sex=["m"], gene=["AA"]) == [[0, 0, 1, 0, 0]]


@pytest.mark.parametrize("spell", [int, str])
def test_a_word_for_a_gap_leaves_numbers_numbers(spell):
    ages = [spell(age) for age in range(20, 41)] * 2
    with pytest.warns(UserWarning, match=r"gaps for \['unknown'\]"):
        union = fitted(age=[*ages, "unknown"])
    assert encoded(union, age=[55, np.nan]) == [[55, 0], [30, 1]]
    assert fitted(age=ages).covariates_["age"]["median"] == 30
    for read in (lambda: fitted(age=[*ages, ">89"]), lambda: encoded(union, age=[">89"])):
        with pytest.raises(ValueError, match=r"'age'.*'>89'"):
            read()


def test_codes_stay_categories():
    union = fitted(
        stage=["1", "2", "3", "3b"] * 6,
        site=pd.Categorical([*range(12)] * 2),
        postcode=[f"0{code}" for code in range(100, 112)] * 2,
    )
    assert [len(learnt["categories"]) for learnt in union.covariates_.values()] == [4, 12, 12]


def test_a_column_of_smiles_stands_for_the_graphs():
    pytest.importorskip("rdkit")
    frame = pd.DataFrame({"SMILES": ["CCO", "C"], "dose": [1.0, 2.0]})
    union = skp.CovariateUnion([("pooled", skp.PooledAttributes(statistics="sums"))])
    assert union.fit_transform(frame).features[:, [0, -1]].tolist() == [[3, 1], [1, 2]]
