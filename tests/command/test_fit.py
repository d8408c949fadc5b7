import io
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import sk_perslay as skp
from sk_perslay.command._files import load_model


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_help_loads_nothing_heavy():
    code = (
        "import sys, sk_perslay.command as c; c._main.parser(); print({'numpy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert "--target" in subprocess.check_output([sys.executable, "-m", "sk_perslay", "fit", "-h"], text=True)


def test_the_saved_model_is_the_library_s_on_all_rows(classifier, molecules):
    _, smiles, kinds, *_ = map(list, zip(*molecules))
    expected = skp.GraphClassifier(random_state=0).fit(smiles, kinds)
    assert "None" in expected.classes_
    np.testing.assert_allclose(
        load_model(classifier).predict_proba(smiles), expected.predict_proba(smiles), atol=1e-6
    )


def test_the_report_of_a_classifier_keeps_text_as_text(command, table, tmp_path):
    lines = table.read_text().replace("kind", "<i>kind</i>").splitlines()
    lines += [
        "x,<script>alert(1)</script>,None,1,1",
        "y,CC,,1,1",
        *(line.replace("None", "other") for line in lines[1::6]),
    ]
    (data := tmp_path / "a&b.csv").write_text("\n".join(lines))
    said = command(
        "fit", data, "--target", "<i>kind</i>", "--out", tmp_path / "m", "--report", tmp_path / "r"
    )
    assert "Using 56 of 58 rows" in said.err and "held-out scaffolds" in said.err and "Accuracy" in said.out
    page = Page(tmp_path / "r")
    assert not page.tags & {"i", "b", "script", "link"}
    assert len(page.sources) > 1 and all(source.startswith("data:image/png") for source in page.sources)
    for words in (
        "a&b.csv, line 50",
        "line 51it has no value",
        "<b>base</b>",
        "Constant guess",
        "95% confidence",
    ):
        assert words in page.text


def test_several_quantities_with_groups_and_an_outlier(command, table, tmp_path):
    data = pd.read_csv(table).assign(subject=np.arange(48) // 3, twice=lambda rows: 2 * rows["value"])
    data.loc[0, "SMILES"], data.loc[5, "twice"], data.loc[9, "value"] = "?", np.nan, -99999
    data.to_csv(tmp_path / "a.csv")
    options = "--target", "value", "twice", "--groups", "subject", "--tolerance", 3, "--covariates", "dose"
    said = command("fit", tmp_path / "a.csv", *options, "--out", tmp_path / "m", "--report", tmp_path / "r")
    assert "4 held-out groups" in said.err and said.out.count("paid for 4 candidates") == 4
    assert "each of the groups counts once" in said.out
    assert "within 3.0 of the truth" in Page(tmp_path / "r").text
    assert "a.csv, line 11" in next(line for line in said.err.splitlines() if line.startswith("Warning"))
    assert "twice_lower" in command("predict", tmp_path / "m", table).out


def test_numbered_classes_with_gaps_stay_whole_numbers(command, molecules, tmp_path):
    lines = [f"{row[1]},{n % 2},{('0', '1', '')[n % 3]}" for n, row in enumerate(molecules)]
    (tmp_path / "a.csv").write_text("\n".join(["smiles,a,b", *lines]))
    command("fit", tmp_path / "a.csv", "--target", "a", "b", "--out", tmp_path / "m")
    found = pd.read_csv(io.StringIO(command("predict", tmp_path / "m", tmp_path / "a.csv").out), dtype=str)
    assert "b_probability_1" in found and set(found["b_prediction"]) <= {"0", "1"}


def test_folders_of_neurons(command, classifier, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(20):
        kind = ("short", "tall")[number % 2]
        points = rng.normal(size=(12, 3)).cumsum(0) * (1, 30)[number % 2]
        (tmp_path / "cells" / kind).mkdir(parents=True, exist_ok=True)
        lines = [f"{i + 1} 3 {x} {y} {z} 1 {i or -1}" for i, (x, y, z) in enumerate(points)]
        (tmp_path / "cells" / kind / f"{number}.swc").write_text("\n".join(lines))
    (tmp_path / "cells/tall/broken.swc").write_text("1 3 0 0")
    assert "Using 20 of 21" in command("fit", tmp_path / "cells", "--out", tmp_path / "m").err
    found = pd.read_csv(io.StringIO(command("predict", tmp_path / "m", tmp_path / "cells").out))
    assert (found["prediction"] == found["class"]).sum() == 20 == found["error"].isna().sum()
    assert "fitted on molecules" in command("predict", classifier, tmp_path / "cells", status=1).err


def test_a_tu_set(command, tmp_path):
    X, y = skp.datasets.make_graph_classification(30, random_state=0)
    edges = X.edges + np.repeat(X.node_offsets[:-1], X.n_edges)[:, None] + 1
    (folder := tmp_path / "SET").mkdir()
    for name, values in {
        "A": edges,
        "graph_indicator": np.repeat(range(1, 31), X.n_nodes),
        "graph_labels": y,
    }.items():
        np.savetxt(folder / f"SET_{name}.txt", values, "%d", ", ")
    command("fit", folder, "--out", tmp_path / "m")
    (folder / "SET_graph_labels.txt").unlink()
    assert "nothing to learn" in command("fit", folder, "--out", tmp_path / "n", status=1).err
    found = pd.read_csv(io.StringIO(command("predict", tmp_path / "m", folder).out))
    assert found["prediction"].tolist() == skp.GraphClassifier(random_state=0).fit(X, y).predict(X).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name what to predict with --target"),
        (["--target", "pIC50"], "no column 'pIC50' for --target. The columns are 'id', 'SMILES'"),
        (["--target", "kind", "value"], "Fit them apart"),
        (["--target", "value", "--covariates", "value"], "named twice"),
        (["--target", "kind", "--task", "regression"], "Only 0 of 48 rows.*line 2"),
        (["--target", "kind", "--tolerance", "1"], "is for a regression"),
        (["--target", "kind", "--report", "/no/such/folder/r.html"], "does not exist"),
    ],
)
def test_what_is_refused_before_the_fit(command, table, tmp_path, options, message):
    said = command("fit", table, "--out", tmp_path / "m", *options, status=1).err
    assert re.search(message, said) and "Fitting" not in said


def test_a_missing_extra_is_named(command, table, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    said = command("fit", table, "--out", tmp_path / "m", "--report", tmp_path / "r", status=1).err
    assert "needs matplotlib" in said and "pip install 'sk_perslay[cli]'" in said
