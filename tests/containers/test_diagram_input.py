import warnings

import gudhi
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from helpers import assert_same_points, small_classifier
from sklearn.model_selection import cross_val_score

import sk_perslay as skp
from sk_perslay.containers import as_diagrams

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
COLUMNS = {"dimension": [0, 1, 0], "birth": [0.0, 1.0, 2.0], "death": [3.0, 4.0, 5.0]}
READ = {"0": [[0, 3], [2, 5]], "1": [[1, 4]]}


def read(item, **options):
    diagram = skp.Diagrams.from_arrays([item], **options)[0]
    return {name: diagram[name].tolist() for name in diagram.channels}


@pytest.mark.parametrize(
    "table",
    [
        lambda: COLUMNS,
        lambda: pd.DataFrame(COLUMNS),
        lambda: pd.DataFrame(COLUMNS).set_axis([" Dim", "Birth", "DEATH "], axis=1).iloc[:, ::-1],
        lambda: pd.DataFrame(COLUMNS).set_axis(["homology_dimension", "b", "d"], axis=1),
        lambda: pd.DataFrame(COLUMNS).set_axis(["k", "birth", "death"], axis=1),
        lambda: pd.DataFrame(np.array(list(COLUMNS.values()))[[1, 2, 0]].T),
        lambda: pd.DataFrame(COLUMNS).to_records(index=False),
        lambda: pytest.importorskip("polars").DataFrame(COLUMNS),
        lambda: pytest.importorskip("pyarrow").table(COLUMNS),
    ],
)
def test_a_table_is_read_by_its_names(table):
    assert read(table()) == READ


def test_the_other_columns_of_a_table():
    frame = pd.DataFrame(COLUMNS)
    assert read(frame[["death", "birth"]]) == {"0": [[0, 3], [1, 4], [2, 5]]}
    with pytest.warns(UserWarning, match=r"\['size'\].*not read"):
        assert read(frame.assign(size=7)) == READ
    with pytest.raises(ValueError, match=r"'death' of X\[0\]"):
        read(frame.assign(death="never"))
    with pytest.raises(ValueError, match="one table per sample"):
        skp.Diagrams.from_arrays(frame)
    with pytest.raises(ValueError, match="last column holds 3.5.*table that names"):
        read(np.array([[0, 1.5, 3.5]]))


def test_a_class_that_is_born_last_is_not_flattened_in_silence():
    with pytest.warns(UserWarning, match=r"born at 0.5 in X\[1\]"):
        skp.Diagrams.from_arrays([[[0, 1], [0, np.inf]], [[0, 0.2], [0.5, np.inf]]], essential="max")
    assert read([[0, 0.7], [0.5, np.inf]], essential="max") == {"0": [[0, 0.7], [0.5, 0.7]]}


def tree():
    found = gudhi.SimplexTree()
    for node, value in enumerate([0, 2, 1, 4]):
        found.insert([node], value)
    for edge in ([0, 1], [1, 2], [2, 3], [0, 3]):
        found.insert(edge, max(found.filtration([u]) for u in edge))
    return found


def test_the_lists_of_gudhi():
    pairs = tree().persistence(persistence_dim_max=True)
    assert read(pairs, essential=9) == {"0": [[0, 9], [1, 2]], "1": [[4, 9]]}
    assert as_diagrams([[], pairs], 9).n_points.tolist() == [[0, 0], [2, 1]]
    with pytest.raises(ValueError, match="single diagram"):
        as_diagrams(pairs)
    (extended := tree()).extend_filtration()
    lists = extended.extended_persistence()
    expected = {"ordinary0": [1, 2], "relative1": [2, 1], "extended0": [0, 4], "extended1": [4, 0]}
    diagrams = as_diagrams([lists, [[], [], [], []]])
    assert diagrams.channels == tuple(expected) and not diagrams.n_points[1].any()
    for name, point in expected.items():
        assert_same_points(diagrams[0][name], point)
    alone = as_diagrams([[[], [], lists[2], []]])._matched(diagrams.channels, ())
    assert alone.n_points.tolist() == [[0, 0, 1, 0]]
    with pytest.raises(ValueError, match=r"X\[1\].*one form"):
        as_diagrams([pairs, lists], 9)


@pytest.mark.parametrize("fill", [np.nan, np.inf, -np.inf])
def test_padding_is_no_point(fill):
    assert read([[0, 1], [fill, fill]]) == {"0": [[0, 1]]}
    assert read([[0, 1, 1], [fill, fill, fill]]) == {"1": [[0, 1]]}
    assert read(torch.tensor([[[0, 1], [fill, fill]], [[fill, fill]] * 2])) == {"0": [[0, 1]], "1": []}
    with pytest.raises(ValueError, match="NaN and infinite"):
        read([[fill, fill], [0, 1]])


def test_other_padding():
    assert read([[0, 1, 0], [-1, -1, -1]]) == {"0": [[0, 1]]}
    assert read(np.ma.masked_equal([[0, 1], [-1, -1]], -1)) == {"0": [[0, 1]]}
    with pytest.warns(UserWarning, match=r"X\[1\] ends in \(0, 0\)"):
        assert len(as_diagrams(np.array([[[0, 1], [0, 2]], [[0, 1], [0, 0]]])).points) == 4


def test_a_missing_dimension_is_an_empty_channel():
    both, low, high = [[0, 1, 0], [1, 3, 1]], [[0, 2, 0]], [[1, 2, 1]]
    for seen in (("0", "1"), ("H0", "H1")):
        for item, counts in ((low, [1, 0]), (high, [0, 1]), ([], [0, 0]), (np.empty((0, 3)), [0, 0])):
            assert as_diagrams([item])._matched(seen, ()).n_points.tolist() == [counts]
    assert read(high, channels=["H0", "H1"]) == {"H0": [], "H1": [[1, 2]]}
    assert as_diagrams([as_diagrams([item])[0] for item in (high, low)]).n_points.tolist() == [[0, 1], [1, 0]]
    with pytest.warns(UserWarning, match="dimension 0, and fit had none"):
        assert as_diagrams([both])._matched(("1", "2"), ()).n_points.tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="channels unlike"):
        as_diagrams([high])._matched(("rings", "voids"), ())


def test_named_channels_are_matched_by_name():
    diagrams = skp.Diagrams.from_arrays([[[[0, 1]], [[2, 3], [4, 5]]]], channels=["b", "a"])
    assert diagrams._matched(("a", "b"), ()).points.tolist() == [[2, 3], [4, 5], [0, 1]]
    assert diagrams._matched(("b", "a"), ()) is diagrams


def test_a_model_takes_missing_and_rare_dimensions():
    y = np.arange(24) % 2
    X = [np.array([[0, 1 + label, 0], [1, 2, 1]]) for label in y]
    model = small_classifier().fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba([X[0][:1]]), model.predict_proba([X[0][:1], X[1]])[:1], atol=1e-6
    )
    X[0] = np.vstack([X[0], [2, 3, 2]])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has points of dimension 2")
        assert cross_val_score(small_classifier(), X, y, cv=2, error_score="raise").min() == 1


def test_sparse_features_are_copied_and_checked():
    matrix = sp.csr_matrix([[0, 2.0], [0, 0]])
    diagrams = skp.Diagrams.from_arrays([[], []], features=matrix)
    matrix.data[:] = np.nan
    assert diagrams.features.tolist() == [[0, 2], [0, 0]] and diagrams.feature_names == ("x0", "x1")
    with pytest.raises(ValueError, match=r"X\[1\] has a feature"):
        skp.Diagrams.from_arrays([[], []], features=matrix[::-1])
