"""The reading part of examples/from_csv.py. The whole script runs elsewhere."""

import sys

import pytest
from helpers import ROOT

pytest.importorskip("matplotlib")

EDGES = "graph,source,target\nNA,1,2\nNA,2,3\n007,1,2\n"
LABELS = "graph,label\nNA,toxic\n007,safe\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(edges, labels):
        paths = [tmp_path / "edges.csv", tmp_path / "labels.csv"]
        for path, text in zip(paths, (edges, labels)):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.setattr(sys, "argv", ["from_csv.py", *map(str, paths), "--out", str(tmp_path)])
        exec((ROOT / "examples/from_csv.py").read_text().partition("\nmodel = ")[0], names := {})
        return names["graphs"], names["labels"]["label"].tolist()

    return read


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: text.replace(",2\n", ",2.0\n"),
        lambda text: text.replace(",2\n", ',"2 "\n').replace("toxic", "toxic "),
        lambda text: text.replace("graph", "GRAPH").replace(",", ", "),
        lambda text: text.replace(",toxic", ', "toxic"'),
        lambda text: text.replace("\n007", "\n\n,\n007") + ",\n",
    ],
)
def test_files_as_people_save_them(read, change):
    graphs, y = read(change(EDGES), change(LABELS))
    assert (graphs.ids.tolist(), graphs.n_nodes.tolist(), y) == (["NA", "007"], [3, 2], ["toxic", "safe"])


@pytest.mark.parametrize(
    ("edges", "labels", "message"),
    [
        (EDGES.replace("3", "n/a"), LABELS, "Row 1 of the edge table has no 'target'"),
        (EDGES, LABELS.replace("safe", "n/a"), "(?s)labels.csv lacks the label.*007"),
        (EDGES.replace("source", "from"), LABELS, "edges.csv must name the columns"),
        ("", LABELS, "edges.csv is not a table"),
        (EDGES, LABELS.replace("safe", "s\xfbr").encode("latin-1"), "labels.csv is not a table.*UTF-8"),
    ],
)
def test_faults_name_the_cause(read, edges, labels, message):
    with pytest.raises((ValueError, SystemExit), match=message):
        read(edges, labels)
