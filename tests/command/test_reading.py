"""Files as people save them give the same rows, or an error that names the cause."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from rdkit import Chem

from sk_perslay.command._inputs import read_inputs
from sk_perslay.command._targets import classes_in, suggested_task
from sk_perslay.screening import numbers_in

CLEAN = "id,smiles,y\n007,CCO,1.5\n008,c1ccccc1,-2\n"


def read(*paths, smiles=None):
    source = read_inputs(paths, smiles)
    rows = list(source.rows())
    return source.table(rows), [row.item for row in rows]


def check(path):
    table, items = read(path)
    assert items == ["CCO", "c1ccccc1"] and table["id"].tolist() == ["007", "008"]
    assert numbers_in(table["y"])[0].tolist() == [1.5, -2] and table.shape[1] == 3


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("1.5", '"1,5"').replace("smiles", "Canonical_SMILES"),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("5\n", "5,\n").replace("2\n", "2,,\n"),
    ],
)
def test_text_as_it_is_saved(text, tmp_path):
    (path := tmp_path / "data [1].csv").write_bytes(text.encode())
    check(path)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("smiles;IC50, nM, mean\nCCO;1,5\n", {"smiles": "CCO", "IC50, nM, mean": "1,5"}),
        ("smiles,a;b\nCCO,1\n", {"smiles": "CCO", "a;b": "1"}),
        ("smiles;y\nCCO\n", {"smiles": "CCO", "y": ""}),
        ("smiles\nCCO |&1:1|\n", {"smiles": "CCO |&1:1|"}),
    ],
)
def test_a_separator_inside_a_name_or_a_cell(text, cells, tmp_path):
    (path := tmp_path / "data.csv").write_text(text)
    assert read(path)[0].to_dict("records") == [cells]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "smiles\nCCO"), ("a.smi", "CCO"), ("a.sdf", Chem.MolToMolBlock(Chem.MolFromSmiles("OCC")))],
    ids=["csv", "smi", "sdf"],
)
def test_a_zip_is_read_as_the_one_file_in_it(name, text, tmp_path):
    with zipfile.ZipFile(tmp_path / "Archive.zip", "w") as archive:
        archive.writestr(f"__MACOSX/._{name}", "junk")
        archive.writestr(f"folder/{name}", text)
    assert read(tmp_path / "Archive.zip")[1] == ["CCO"]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.bz2", "a.xlsx"])
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("a.csv", CLEAN)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        read(tmp_path / name)


def test_other_formats(tmp_path):
    (tmp_path / "a.CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    pd.DataFrame({"id": ["007", "008"], "smiles": ["CCO", "c1ccccc1"], "y": [1.5, -2]}).to_parquet(
        tmp_path / "a.parquet"
    )
    sheet = (book := openpyxl.Workbook()).active
    for row in (["id", "SMILES", "y"], ["007", "CCO", 1.5], [], [8, "c1ccccc1", -2]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    for path in tmp_path.iterdir():
        check(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("Assay 12\n" + CLEAN, "line 1, has no column 'smiles'.*title stands above"),
        ("SMILES of assay 12\n" + CLEAN, "line 2, has 3 cells.*title"),
        ("SMILES of assay 12\n" + CLEAN.replace(",", ";"), "line 2, has 3 cells.*title"),
        (CLEAN.replace("1.5", "1,5"), "line 2, has 4 cells.*decimal comma"),
        (CLEAN.replace("007", '"007'), "line 2.*quotation mark"),
        (CLEAN.replace("id", "y"), "more than one column 'y'"),
        (CLEAN.replace("id", "SMILES").replace("smiles", "Smiles"), "Choose one with --smiles"),
        (CLEAN.replace("id", "µ").encode("cp1252"), "not text in UTF-8"),
        (CLEAN.encode("utf-16"), "not text in UTF-8"),
        ("\n", "is empty"),
    ],
)
def test_what_is_refused(data, message, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ValueError, match=message):
        read(path)


def test_a_file_that_is_cut_short(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(ValueError, match="cut short"):
        read(path)


def test_each_file_is_read_by_its_own_header(tmp_path):
    (tmp_path / "a.csv").write_text("smiles,id,vendor\nC,1,acme\n")
    (tmp_path / "b.csv").write_text("vendor;price;ID;SMILES\nbolt;9;2;N\n")
    table, items = read(tmp_path / "a.csv", tmp_path / "b.csv")
    assert table.to_numpy().tolist() == [["C", "1", "acme", None], ["N", "2", "bolt", "9"]]
    assert items == ["C", "N"]
    assert "a.csv lacks the columns 'price'" in read_inputs(sorted(tmp_path.iterdir()), None).remarks[-1]


@pytest.mark.parametrize("header", ["", "SMILES Name\n"])
def test_smi(header, tmp_path):
    (path := tmp_path / "a.smi").write_text(f"{header}CC(=O)O acetic acid\n\nC\tmethane\nN\n")
    assert read(path)[0].to_numpy().tolist() == [["CC(=O)O", "acetic acid"], ["C", "methane"], ["N", ""]]


def test_smi_with_the_id_first_and_tabs(tmp_path):
    (path := tmp_path / "a.smi").write_text("id\tSMILES\nmy acid\tCC(=O)O\n\tN\n")
    assert read(path)[0].to_numpy().tolist() == [["my acid", "CC(=O)O"], ["", "N"]]


def test_sdf_keeps_a_broken_record_and_every_property(tmp_path):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("C[C@H](N)O"))
    records = [f"007{block}> <y>\n1.5\n\n", "junk\nM  END\n> <y>\n2\n\n", f"{block}>  <note> (3)\na\nb\n\n"]
    (path := tmp_path / "a.sdf").write_bytes("$$$$\n".join(records).replace("\n", "\r\n").encode())
    table, items = read(path)
    assert table[["name", "y", "note"]].to_numpy().tolist() == [
        ["007", "1.5", None],
        ["junk", "2", None],
        ["", None, "a\nb"],
    ]
    assert items[0] == items[2] == Chem.CanonSmiles("C[C@H](N)O") and "malformed" in str(items[1])


@pytest.mark.parametrize(
    ("cells", "expected", "bad"),
    [
        (["1,5", "1,234", "−2", " 3e2 ", "NA", ""], [1.5, 1.234, -2, 300, np.nan, np.nan], []),
        (["TRUE", "False"], [1, 0], []),
        (["1,234", "12"], [np.nan, 12], [0]),
        (["1,234", "1,5", "2.5"], [np.nan, 1.5, 2.5], [0]),
        (["1.234", "1,5"], [np.nan, 1.5], [0]),
        (["1.234", "1,041.25", "1\xa0041", "1,234,567", "12"], [1.234, 1041.25, 1041, 1234567, 12], []),
        (["1.041,25", "1,041"], [1041.25, 1.041], []),
        (["<5", "inf", "1e999", "10²", "1.23,5"], [np.nan] * 5, [0, 1, 2, 3, 4]),
    ],
)
def test_numbers(cells, expected, bad):
    values, faults = numbers_in(pd.Series(cells, name="y"))
    np.testing.assert_array_equal(values, expected)
    assert list(faults) == bad


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["None", "NA", "", "mild"], ["None", "NA", None, "mild"]),
        (["0", "1.0", "NA", "1"], [0, 1, None, 1]),
        (["0", "1"] * 15 + ["n.d."], [0, 1] * 15 + [None]),
        (["1", "2", "None"], ["1", "2", "None"]),
        (["01", "02", "01", "02"], ["01", "02", "01", "02"]),
        (["TRUE", "FALSE", "", "TRUE"], ["TRUE", "FALSE", None, "TRUE"]),
    ],
)
def test_classes(cells, classes):
    column = pd.Series(cells * 9, name="y")
    assert suggested_task(column) == "classification" and classes_in(column)[0].tolist() == classes * 9


def test_what_is_not_taken_for_classes():
    assert suggested_task(pd.Series([*map(str, range(40)), ">40"])) == "regression"
    for cells, message in (
        (["Active", "active"], "differ only in case"),
        ([f"{n} nM" for n in range(20)], "20 different"),
    ):
        with pytest.raises(ValueError, match=message):
            suggested_task(pd.Series(cells))
