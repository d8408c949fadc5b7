"""SWC files and clouds of points."""

import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from numpy.testing import assert_array_equal

import sk_perslay as skp
from sk_perslay import Graphs

LINES = ["1 1 0 0 0 2.5 -1", "2 3 1 0 0 1 1", "3 3 2 1 0 0.5 2", "4 2 2 -1 1.5 0.5 2"]
CLEAN = "\n".join(LINES) + "\n"


def read(tmp_path, text):
    path = tmp_path / "cell.swc"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Graphs.from_swc([path])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ", "),
        CLEAN.replace("\n", "  # a remark\n\n   "),
        CLEAN.replace("2.5 -1", "2.5 0"),
        "\ufeff" + CLEAN,
        ("# in µm, by Müller\x85\x0c1\n" + CLEAN).encode("latin-1"),
        "\n".join(LINES[::-1]),
        "\n".join(" ".join(f"{float(cell):e}" for cell in line.split()) for line in LINES),
        f"0 1 0 0 0 2.5 -1\n7 3 1 0 0 1 0\n{10**17 + 1} 3 2 1 0 .5 7\n{10**17 + 2} 2 2 -1 1.5 .5 7",
    ],
)
def test_every_spelling_of_a_file_gives_the_same_tree(tmp_path, text):
    tree = read(tmp_path, text)
    assert tree.edges.tolist() == [[0, 1], [1, 2], [1, 3]]
    assert tree.positions.tolist() == [[0, 0, 0], [1, 0, 0], [2, 1, 0], [2, -1, 1.5]]
    assert tree.roots.tolist() == [True, False, False, False]
    assert (tree.node_label_names, tree.node_labels.ravel().tolist()) == (("type",), [1, 3, 3, 2])
    assert (tree.node_attribute_names, tree.node_attributes[:2, 0].tolist()) == (("radius",), [2.5, 1])


def test_several_roots_and_a_parent_after_its_child(tmp_path):
    forest = read(tmp_path, "5 3 0 0 0 1 9\n9 3 1 0 0 1 -1\n2 0 5 5 5 1 -1\n")
    assert forest.node_ids.tolist() == [2, 5, 9] and forest.roots.tolist() == [True, False, True]
    assert forest.edges.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("5 3 0 0 0 1", "is no point"),
        ("5 3 0 0 0 1 4 6 3 0 0 0 1 5", "14 values"),
        ("5 3 0,5 0 0 1 4", "the x is '0,5'"),
        ("5 3 0 nan 0 1 4", "the y is 'nan'"),
        ("5.5 3 0 0 0 1 4", "the id is '5.5'"),
        ("5 3 0 0 0 1 NaN", "the parent is 'NaN'"),
        ("-5 3 0 0 0 1 4", "the id is -5"),
        ("3 3 0 0 0 1 4", "line 4 has the id 3 too"),
        ("5 3 0 0 0 1 9", "the parent 9 is no point's id"),
        ("5 3 0 0 0 1 0", "the parent 0 is no point's id"),
        ("5 3 0 0 0 1 5", "its own ancestor"),
        ("5 3 0 0 0 1 6\n6 3 0 0 0 1 7\n7 3 0 0 0 1 5", "its own ancestor"),
    ],
)
def test_a_broken_file_is_an_error_with_its_line(tmp_path, last, message):
    with pytest.raises(ValueError, match=f"cell.swc, line 6: .*{message}"):
        read(tmp_path, f"# a comment\n{CLEAN}{last}")


def test_paths(tmp_path):
    with pytest.raises(ValueError, match="cell.swc holds no points"):
        read(tmp_path, "# nothing\n")
    with pytest.warns(UserWarning, match="after the seventh"):
        read(tmp_path, CLEAN.replace("\n", " 0\n"))
    with pytest.raises(ValueError, match="is a folder"):
        Graphs.from_swc(tmp_path)
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
        archive.writestr("a.swc", CLEAN.replace("\n", "\r"))
    trees = Graphs.from_swc([zipfile.Path(tmp_path / "cells.zip", "a.swc")] * 2, fixed_frame=True)
    assert trees.n_edges.tolist() == [3, 3] and trees.fixed_frame and trees.ids[0].endswith("a.swc")


def test_every_form_of_clouds_gives_the_same_graphs():
    points, kinds = np.arange(12.0).reshape(2, 3, 2), [["a", "b", "a"], ["b", "b", "c"]]
    frames = [pd.DataFrame(cloud, columns=["x", "y"], index=[7, 5, 3]) for cloud in points]
    for clouds, labels in [
        (points, np.array(kinds)),
        (points.tolist(), kinds),
        (torch.tensor(points, requires_grad=True), [pd.Categorical(row) for row in kinds]),
        ([frames[0], frames[1][["y", "x"]]], [pd.Series(row, index=[7, 5, 3]) for row in kinds]),
        ([pl.DataFrame(cloud) for cloud in points], [pl.DataFrame({"kind": row}) for row in kinds]),
    ]:
        graphs = Graphs.from_points(clouds, labels, attributes=points[..., 0])
        assert_array_equal(graphs.positions, points.reshape(6, 2))
        assert graphs.node_labels.ravel().tolist() == list("ababbc") and not len(graphs.edges)
        assert graphs.node_attributes.ravel().tolist() == [0, 2, 4, 6, 8, 10]
    assert Graphs.from_points([[], points[0]], [[], kinds[0]]).n_nodes.tolist() == [0, 3]


def test_the_columns_of_tables_are_found_by_name():
    cells = pd.DataFrame({"x": [0], "y": [1], "kind": ["T"], "zone": ["rim"], "area": [5.0], "stain": [0.1]})
    pairs = (["x", "y"], ["kind", "zone"], ["area", "stain"])
    clouds, labels, attributes = ([cells[names], cells[names[::-1]]] for names in pairs)
    graphs = Graphs.from_points(clouds, labels, attributes=attributes)
    assert graphs.node_labels.tolist() == [["T", "rim"]] * 2
    assert graphs.node_attributes.tolist() == [[5, 0.1]] * 2
    assert (graphs.node_label_names, graphs.node_attribute_names) == (("kind", "zone"), ("area", "stain"))
    with pytest.raises(ValueError, match=r"X\[1\] has the columns \['x', 'area'\]"):
        Graphs.from_points([cells[["x", "y"]], cells[["x", "area"]]])


@pytest.mark.parametrize(
    ("clouds", "labels", "message"),
    [
        (np.zeros((5, 2)), None, "list of clouds"),
        ([np.zeros((3, 5))], None, r"X\[0\] has the shape \(3, 5\)"),
        ([np.zeros((5, 2)), np.zeros((5, 3))], None, r"X\[1\] has 3 coordinates"),
        ([[[0, 0]], [[0, np.nan]]], None, r"X\[1\] has NaN"),
        ([[[0, 0, "C"]]], None, "labels="),
        ([[[0, 0]], [[0, 1]]], ["sick", "well"], "goes to fit, as y"),
        ([[[0, 0]], [[0, 1]]], [["a"], [None]], r"Point 0 of X\[1\]"),
    ],
)
def test_bad_clouds(clouds, labels, message):
    with pytest.raises(ValueError, match=message):
        Graphs.from_points(clouds, labels)


@pytest.mark.parametrize("estimator", [skp.PerslayClassifier(), skp.PerslayKernelRegressor()], ids=repr)
def test_a_cloud_is_no_diagram(estimator):
    clouds = np.random.default_rng(0).random((6, 30, 3))
    grids = [np.indices((4, size)).reshape(2, -1).T for size in range(3, 9)]
    frames = [pd.DataFrame(cloud[:, :2], columns=["x", "y"]) for cloud in clouds]
    for X in (clouds, (50 * clouds).astype(int), clouds[..., :2], clouds[..., :2].tolist(), grids, frames):
        with pytest.raises(ValueError, match="cloud.*AlphaPersistence.*from_points"):
            estimator.fit(X, [0, 1] * 3)


def test_signed_diagrams_are_no_clouds():
    graphs = [nx.connected_watts_strogatz_graph(30, 4, 0.3, seed=seed) for seed in range(6)]
    signed = skp.make_paper_classifier()[:-1].fit_transform(graphs).channel(0)
    clouds = np.random.default_rng(0).random((6, 30, 2))
    named = [pd.DataFrame(cloud, columns=["birth", "death"]) for cloud in clouds]
    assert 0.15 < np.mean(np.diff(np.vstack(signed)) < 0) < 0.85
    for X in (signed, named, clouds[:, None], skp.Diagrams.from_arrays(clouds)):
        assert len(skp.PerslayVectorizer(n_components=2).fit_transform(X)) == 6
