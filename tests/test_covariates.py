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


@pytest.mark.filterwarnings("error")
def test_short_words_and_truth_values_have_one_spelling():
    union = fitted(sex=["M", "m", "M", "F", "F", "f"], smokes=["No", "no", "No", "yes", "Yes", "yes"])
    assert encoded(union, sex=["m", "F"], smokes=["NO", "YES"]) == [[0, 1, 1, 0], [1, 0, 0, 1]]
    assert encoded(fitted(flag=[True, False]), flag=["TRUE", "false"]) == [[1], [0]]
    assert encoded(fitted(flag=["TRUE", "FALSE"] * 2), flag=[True, False]) == [[0, 1], [1, 0]]


def test_one_rare_category_in_fit_does_not_hide_many_new_ones():
    union = fitted(site=["north", "south"] * 50 + ["west"])
    with pytest.warns(UserWarning, match="'nrth'"):
        encoded(union, site=["nrth"] * 10 + ["south"] * 90)


def test_a_few_doses_stay_numbers():
    with pytest.warns(UserWarning, match="gaps for"):
        assert encoded(fitted(dose=[1, 10, 100] * 5 + ["unknown"]), dose=[50]) == [[50, 0]]
    assert encoded(fitted(dose=["0.5", "1.5", "2.5"] * 5), dose=[2.0]) == [[2]]


@pytest.mark.parametrize("form", ["{},5", "{} mg", "{}%", "{},000"])
def test_numbers_with_a_comma_or_a_unit_do_not_become_categories(form):
    with pytest.raises(ValueError, match=f"'dose'.*{form.format(20)}"):
        fitted(dose=[form.format(dose) for dose in range(20, 40)] * 2)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_frames_of_other_libraries(library):
    pytest.importorskip("rdkit")
    module = pytest.importorskip(library)
    frame = pd.DataFrame({"smiles": ["CO"] * 4, "site": pd.Categorical(["0.5", "1.5"] * 2), "dose": range(4)})
    union = skp.CovariateUnion([("pooled", skp.PooledAttributes())])
    other = module.from_pandas(frame) if library == "polars" else module.table(frame)
    np.testing.assert_array_equal(union.fit_transform(other).features, union.fit_transform(frame).features)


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
    for alone in (frame[["SMILES"]].set_axis(["structure"], axis=1), np.array([["CCO"], ["C"]])):
        assert union.fit_transform(alone).features[:, 0].tolist() == [3, 1]
