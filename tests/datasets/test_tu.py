import re
import warnings
import zipfile

import joblib
import numpy as np
import pytest
from helpers import real_data
from hypothesis import given, settings
from hypothesis import strategies as st

from sk_perslay.datasets import load_tudataset

# A path, a graph without nodes, a single node, and an edge beside an isolated node.
FILES = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n5, 7\n7, 5\n",
    "graph_indicator": "1\n1\n1\n3\n4\n4\n4\n",
    "graph_labels": "-1\n1\n1\n12\n",
    "node_labels": "0, 1\n1, 1\n2, 1\n0, 0\n1, 0\n1, 0\n10, 0\n",
    "node_attributes": "".join(f" {i}.5, -{i}e-1\n" for i in range(7)),
}


def write(folder, encoding="utf-8", **changes):
    folder.mkdir(exist_ok=True)
    for kind, text in {**FILES, **changes}.items():
        if text is not None:
            (folder / f"T_{kind}.txt").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return folder


def digest(path):
    return joblib.hash(load_tudataset(path, return_X_y=True))


@pytest.fixture
def clean(tmp_path):
    return digest(write(tmp_path / "clean"))


def test_the_values(tmp_path):
    data = load_tudataset(write(tmp_path, edge_labels="a\na\nb\nb\nc\nc\n"))
    assert (data.name, data.target.tolist()) == ("T", [-1, 1, 1, 12])
    assert data.data.n_nodes.tolist() == [3, 0, 1, 3]
    assert [graph.edges.tolist() for graph in data.data] == [[[0, 1], [1, 2]], [], [], [[0, 2]]]
    assert data.data[3].node_labels.tolist() == [[1, 0], [1, 0], [10, 0]]
    assert data.data[2].node_attributes.tolist() == [[3.5, -0.3]]
    assert data.data.edge_labels.ravel().tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "\n \n") + ",,\n",
        lambda text: text.rstrip(),
        lambda text: text.replace(", ", ","),
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace(", ", "   "),
        lambda text: text.replace(", ", ";"),
        lambda text: text.replace(", ", ";").replace(".", ","),
        lambda text: text.replace("\n", ",\n"),
        lambda text: re.sub(r"[^, \n]+", r'"\g<0>"', text),
        lambda text: re.sub(r"(?<![\d.e])(?<!e-)\d+(?![\d.e])", r"\g<0>.0", text),
        lambda text: text.replace("1", "\uff11").replace("-", "\u2212"),
        lambda text: "first, second\n" + text,
        lambda text: "Exported data\n\n# a comment\nvalue\n" + text,
    ],
)
def test_files_as_people_save_them(tmp_path, clean, change):
    assert digest(write(tmp_path / "x", **{kind: change(text) for kind, text in FILES.items()})) == clean


def test_utf16_one_direction_letter_case_and_littered_zips(tmp_path, clean):
    assert digest(write(tmp_path / "wide", "utf-16")) == clean
    assert digest(write(tmp_path / "one way", A="2, 1\n2, 3\n7, 5\n")) == clean
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("outer/", "outer/README.txt", "outer/.DS_Store", "__MACOSX/outer/T/._T_A.txt"):
            archive.writestr(name, b"\0\xff")
        for kind, text in FILES.items():
            archive.writestr(f"outer/T/t_{kind.swapcase()}.TXT", text)
    assert digest(tmp_path / "t.zip") == clean
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean", "one way", "t.zip", "wide"]


def test_an_empty_edge_file_is_noticed(tmp_path):
    with pytest.warns(UserWarning, match="T_A.txt lists no edges"):
        load_tudataset(write(tmp_path, A=""))


@pytest.mark.parametrize("header", ["", "Label\n"])
def test_words_as_labels(tmp_path, header):
    X, y = load_tudataset(
        write(
            tmp_path,
            graph_labels=f"{header}not toxic\ntoxic\ntoxic\ntoxic\n",
            node_labels=header + "Na\n" + "C\n" * 6,
        ),
        return_X_y=True,
    )
    assert y.tolist() == ["not toxic", "toxic", "toxic", "toxic"] and X.node_labels[:2, 0].tolist() == [
        "Na",
        "C",
    ]


def test_an_accent_is_one_label_however_it_is_composed(tmp_path):
    assert set(load_tudataset(write(tmp_path, graph_labels="\xe9\ne\u0301\n" * 2)).target) == {"\xe9"}


def test_regression_targets_unsorted_nodes_and_tiny_files(tmp_path):
    folder = write(tmp_path / "a", graph_attributes="0.5\n1\n-2\n3e2\n")
    assert load_tudataset(folder, target="attributes").target.tolist() == [0.5, 1, -2, 300]
    assert load_tudataset(
        write(tmp_path / "b", graph_labels=None, graph_attributes="1, 2\n" * 4)
    ).target.shape == (4, 2)
    bare = {"node_attributes": None, "graph_labels": "0\n1"}
    X = load_tudataset(
        write(tmp_path / "c", A="1,3", graph_indicator="2\n1\n2", node_labels="5\n6\n7", **bare)
    ).data
    assert X.node_labels.ravel().tolist() == [6, 5, 7] and X[1].edges.tolist() == [[0, 1]]
    assert load_tudataset(
        write(tmp_path / "d", A="", graph_indicator="1\n2", node_labels=None, **bare)
    ).data.n_edges.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("A", "1, 2\n\n2, 8\n", "T_A.txt, line 3.*out of range"),
        ("A", "1, 1000000000000\n", "T_A.txt, line 1.*out of range"),
        ("A", "0, 1\n", "line 1.*count from 1"),
        ("A", "1, 2\n3, 4\n", "line 2.*joins graph 1 to graph 3"),
        ("A", "1, 2\n2,", "line 2.*cut short"),
        ("A", "1, 2\n2, 1\n2, 3\n3, 2\n5, 7\n", "line 5.*cut short"),
        ("A", "1, x\n2, 1\n", "line 1.*'x' is not a number"),
        ("A", "1, 2.5\n", "line 1.*whole number"),
        ("A", "1, 2, 1\n", "line 1.*needs 2"),
        ("A", b"1, 2\n\xff\n", "line 2.*UTF-8"),
        ("A", None, "no file NAME_A.txt"),
        ("graph_indicator", "1\n" * 6 + "1000000000000\n", "T_graph_indicator.txt, line 7.*out of range"),
        ("graph_labels", "0\n1\n1\n", "T_graph_indicator.txt, line 5.*has 3 graphs"),
        ("graph_labels", "", "T_graph_labels.txt, line 1.*empty"),
        ("graph_labels", "0\nnan\n1\n1\n", "line 2.*missing"),
        ("graph_labels", "0\n1\nl\n1\n", "line 3.*word stands among"),
        ("graph_labels", "outcome\na\nb\na\nb\n", "line 1.*may be a header"),
        ("graph_labels", 'a\n"b\nc"\na\nb\n', "line 2.*quote is not closed"),
        ("graph_labels", None, "no file T_graph_labels.txt"),
        ("node_labels", "0\n1\n", "T_node_labels.txt, line 2.*cut short"),
        ("node_attributes", "1,5\n" * 7, "T_node_attributes.txt, line 1.*decimal comma"),
        ("node_attributes", '"12"\n' + '"3,867"\n' * 6, "line 2.*thousands or decimals"),
        ("node_attributes", "mass\n2\n" + "-1,25\n" * 6, "line 3.*decimal comma"),
        ("graph_labels", "1,5\n2,5\n1,5\n2,0\n", "line 1.*decimal comma"),
        ("graph_labels", "yes\nno\nNA\nyes\n", "line 3.*missing"),
        ("graph_labels", "a\n#DIV/0!\nb\na\n", "line 2.*missing"),
        ("node_attributes", "#N/A\n" + "1\n" * 6, "line 1.*'#N/A' is not a number"),
        ("graph_labels", "NA\n0\n1\n1\n", "line 1.*missing"),
        ("node_labels", "1\n" + "NA\n" * 6, "T_node_labels.txt, line 2.*missing"),
        ("graph_labels", "0,1\n1,1\n2,0\n3,1\n", "line 1.*saved index"),
        ("graph_labels", "id;label\n1;a\n2;b\n3;a\n4;b\n", "line 2.*saved index"),
        ("graph_labels", ",label\n7,a\n2,b\n5,a\n0,b\n", "line 1.*saved index"),
        ("node_attributes", "".join(f"{i}, 0.5\n" for i in range(7)), "line 1.*saved index"),
        ("A", "0,1,2\n1,2,3\n2,5,7\n", "T_A.txt, line 1.*saved index"),
        ("A", "1, 2\n2, 3\n1, 2\n", "T_A.txt, line 3.*start again in each graph"),
        ("node_labels", "0, 0\n0, 0, 12, 1\n" + "0, 1\n" * 5, "line 2.*temporal.*skip='node_labels'"),
        ("node_attributes", "1\n" * 6 + "inf\n", "T_node_attributes.txt, line 7.*finite"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(tmp_path, kind, text, message):
    with pytest.raises(ValueError, match=message):
        load_tudataset(write(tmp_path, **{kind: text}))


def test_ids_that_may_count_within_each_graph(tmp_path):
    with pytest.warns(UserWarning, match="start again in each graph"):
        load_tudataset(write(tmp_path, A="1, 2\n2, 3\n1, 3\n"))
    with pytest.raises(ValueError, match="line 2.*start again in each graph"):
        load_tudataset(write(tmp_path, A="1, 2\n2, 3\n", graph_indicator="1\n1\n2\n2\n2\n4\n4\n"))


def test_direction_and_files_without_targets(tmp_path):
    folder = write(tmp_path, A="1, 2\n2, 1\n3, 2\n7, 5\n", edge_labels="a\na\nb\nc\n", graph_labels=None)
    graphs, y = load_tudataset(folder, target=None, directed=True, return_X_y=True)
    assert y is None and graphs.n_nodes.tolist() == [3, 0, 1, 3]
    assert graphs.arcs.tolist() == [[0, 1], [1, 0], [2, 1], [2, 0]]
    with pytest.warns(UserWarning, match="line 1.*both ways.*directed=True"):
        assert not load_tudataset(folder, target=None).data.directed


def test_a_file_can_be_skipped(tmp_path):
    folder = write(tmp_path, node_labels="0, 0\n0, 0, 12, 1\n" + "0, 1\n" * 5)
    graphs = load_tudataset(folder, skip="node_labels").data
    assert graphs.node_labels is None and graphs.node_attributes.shape == (7, 2)
    assert load_tudataset(folder, skip=["node_labels", "node_attributes"]).data.node_attributes is None
    with pytest.raises(ValueError, match="Unknown skip='A'"):
        load_tudataset(folder, skip="A")


def test_sodium_and_long_words_are_node_labels(tmp_path):
    words = ["NA", "CL", "x" * 2000, "C", "C", "C", "C"]
    labels = load_tudataset(write(tmp_path, node_labels="\n".join(words))).data.node_labels
    assert labels.ravel().tolist() == words and labels.nbytes < 100


def test_a_numeric_header_cannot_shift_the_labels_unnoticed(tmp_path):
    with pytest.warns(UserWarning, match="header"):
        load_tudataset(write(tmp_path, graph_labels="0\n" + FILES["graph_labels"]))


@pytest.mark.parametrize("kind", ["graph_labels", "graph_indicator", "node_attributes"])
def test_a_spoilt_first_row_is_named_as_the_header_that_it_was_taken_for(tmp_path, kind):
    spoilt = "unknown\n" + FILES[kind].partition("\n")[2]
    with pytest.raises(ValueError, match=rf"T_{kind}.txt.* below 1 line\(s\) taken for a header"):
        load_tudataset(write(tmp_path, **{kind: spoilt}))


def test_archives_that_are_too_large_damaged_or_ambiguous(tmp_path):
    path = tmp_path / "t.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for kind, text in FILES.items():
            archive.writestr(f"T_{kind}.txt", text)
        archive.getinfo("T_A.txt").file_size = 10**12
    with pytest.raises(ValueError, match="above max_bytes"):
        load_tudataset(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="not a readable zip"):
        load_tudataset(path)
    write(tmp_path / "a"), write(tmp_path / "b")
    with pytest.raises(ValueError, match="several data sets"):
        load_tudataset(tmp_path)


PIECES = st.sampled_from(
    [*'0123456789,;\t \n\r.-e"#x\0\ufeff\u0663', "nan", "1e999", "9" * 25, "label\n", "\n\n"]
)
EDITS = st.lists(
    st.tuples(st.sampled_from(list(FILES)), st.integers(0, 80), st.integers(0, 30), PIECES),
    min_size=1,
    max_size=4,
)


@settings(max_examples=400)
@given(edits=EDITS)
def test_fuzzed_files_give_a_result_or_a_located_error(tmp_path_factory, edits):
    files = dict(FILES)
    for kind, start, length, piece in edits:
        start %= len(files[kind]) + 1
        files[kind] = files[kind][:start] + piece + files[kind][start + length * (length > 15) :]
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            X, y = load_tudataset(write(tmp_path_factory.getbasetemp() / "fuzz", **files), return_X_y=True)
    except ValueError as error:
        assert re.search(r"T_\w+\.txt, line \d+", str(error))
    else:
        assert len(X) == len(y) and (y.dtype.kind != "f" or np.isfinite(y).all())
        X._validate()


@settings(max_examples=100)
@given(position=st.integers(0, 2000), byte=st.integers(0, 255))
def test_fuzzed_zips_give_a_result_or_an_error_that_names_them(tmp_path_factory, position, byte):
    path = tmp_path_factory.getbasetemp() / "fuzz.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for kind, text in FILES.items():
            archive.writestr(f"T_{kind}.txt", text)
    data = bytearray(path.read_bytes())
    data[position % len(data)] = byte
    path.write_bytes(data)
    try:
        assert load_tudataset(path).target.tolist() == [-1, 1, 1, 12]
    except ValueError as error:
        assert "fuzz.zip" in str(error)


@pytest.mark.parametrize(
    ("name", "count", "nodes", "edges", "n_classes"),
    [
        ("MUTAG", 188, 17.93, 19.79, 2),
        ("NCI1", 4110, 29.87, 32.30, 2),
        ("ENZYMES", 600, 32.63, 62.14, 6),
        ("DD", 1178, 284.32, 715.66, 2),
    ],
)
@pytest.mark.filterwarnings("error")
def test_published_statistics(name, count, nodes, edges, n_classes):
    X, y = real_data(name)
    assert (len(X), X.n_nodes.mean().round(2), X.n_edges.mean().round(2), len(set(y))) == (
        count,
        nodes,
        edges,
        n_classes,
    )
