import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import shared_file
from sklearn.model_selection import GroupKFold

import sk_perslay as skp
from sk_perslay.containers import MoleculeOptions, as_graphs, standardised
from sk_perslay.datasets import scaffold_groups

Chem = pytest.importorskip("rdkit.Chem")
Descriptors = pytest.importorskip("rdkit.Chem.Descriptors")

SMILES = ["c1ccccc1O", "CC(=O)[O-].[Na+]", "C", "[Fe]", "N#CC1CC1", "C[Se]C", "[13CH3]N", "*C"]


def test_atoms_and_bonds():
    graphs = skp.Graphs.from_smiles(SMILES)
    assert graphs.n_nodes.tolist() == [7, 5, 1, 1, 5, 3, 2, 2]
    assert graphs.n_edges.tolist() == [7, 3, 0, 0, 5, 2, 1, 1]
    assert graphs.node_label_names == ("element", "hydrogens", "charge", "ring", "aromatic")
    assert [" ".join(row) for row in graphs[0].node_labels[4:]] == ["C 1 0 1 1", "C 0 0 1 1", "O 1 0 0 0"]
    assert [" ".join(row) for row in graphs[1].node_labels[3:]] == ["O 0 -1 0 0", "Na 0 1 0 0"]
    assert graphs.edge_label_names == ("bond",)
    assert graphs[:1].edge_labels.ravel().tolist() == ["AROMATIC"] * 6 + ["SINGLE"]
    assert list(graphs[1].to_networkx().edges(data="label")) == [
        (0, 1, "SINGLE"),
        (1, 2, "DOUBLE"),
        (1, 3, "SINGLE"),
    ]


def test_attributes_add_up_to_the_descriptors_of_rdkit():
    for text in ["c1ccccc1O", "CC(=O)NC1CC1", "C[N+](C)(C)CC(=O)O"]:
        molecule = Chem.AddHs(Chem.MolFromSmiles(text))
        graphs = skp.Graphs.from_rdkit([molecule], hydrogens=True)
        assert dict(zip(graphs.node_attribute_names, graphs.node_attributes.sum(0))) == pytest.approx(
            {
                "mass": Descriptors.MolWt(molecule),
                "gasteiger_charge": Chem.GetFormalCharge(molecule),
                "logp": Descriptors.MolLogP(molecule),
                "refractivity": Descriptors.MolMR(molecule),
                "polar_surface": Descriptors.TPSA(molecule),
                "aromatic": len(molecule.GetAromaticAtoms()),
                "donor": 1,
                "ring": sum(map(len, molecule.GetRingInfo().AtomRings())),
            }
        )


def test_every_form_of_a_molecule_gives_the_same_graph_and_is_left_unchanged():
    expected = joblib.hash(skp.Graphs.from_smiles(SMILES))
    molecules = [Chem.MolFromSmiles(text) for text in SMILES]
    raw = [Chem.MolFromSmiles(text, sanitize=False) for text in ["C1=CC=CC=C1O", *SMILES[1:]]]
    for graphs in (
        skp.Graphs.from_rdkit(molecules),
        skp.Graphs.from_rdkit(raw),
        as_graphs(molecules),
        as_graphs(pd.DataFrame({"molecule": molecules})),
        skp.Graphs.from_smiles(pd.Series([f" {text}\r\n" for text in SMILES], index=range(8, 0, -1))),
        skp.Graphs.from_smiles(np.array(SMILES)),
    ):
        assert joblib.hash(graphs) == expected
    assert not molecules[0].GetAtomWithIdx(0).HasProp("_GasteigerCharge")
    assert not raw[0].GetAtomWithIdx(0).GetIsAromatic()
    assert skp.NodeFiltration().transform(molecules)[1]["degree"].tolist() == [1, 3, 1, 1, 0]
    assert len(skp.Graphs.from_smiles([])) == 0


@pytest.mark.parametrize("read", [skp.Graphs.from_smiles, scaffold_groups])
def test_one_error_lists_all_bad_rows(read, capfd):
    with pytest.raises(ValueError, match="8 row") as caught:
        read(["CC", "C1CC", None, "", "C(C)(C)(C)(C)C", "CC O", "CC\nO", "CCÖ", np.nan, "O"])
    lines = str(caught.value).splitlines()[1:]
    assert [int(line.split()[1].rstrip(":")) for line in lines] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert "'C1CC'" in lines[0] and "missing" in lines[1] and "valence" in lines[3]
    assert capfd.readouterr().err == ""
    with pytest.raises(ValueError, match=r"and the rows \[20, 21\]"):
        read(["?"] * 22)


@pytest.mark.parametrize(
    ("read", "X", "message"),
    [
        (as_graphs, [None, Chem.MolFromSmiles("C")], "row 0: it is missing"),
        (as_graphs, Chem.MolFromSmiles("C"), "single RDKit molecule"),
        (as_graphs, ["cell.swc"], "not valid SMILES"),
        (skp.Graphs.from_smiles, "CCO", "must be a list"),
        (skp.Graphs.from_smiles, pd.DataFrame({"C": ["CCO"]}), "its column"),
    ],
)
def test_bad_input_is_named(read, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(X)


def test_a_valence_that_rdkit_refuses_can_be_read_from_an_unsanitised_molecule():
    graphs = skp.Graphs.from_rdkit([Chem.MolFromSmiles("CC(C)(C)(C)C", sanitize=False)])
    assert graphs.node_labels[:, 1].tolist() == list("303333")


def test_without_rdkit_the_error_names_the_extra():
    code = "import sys; sys.modules['rdkit'] = None; import sk_perslay; sk_perslay.Graphs.from_smiles(['C'])"
    assert (
        "sk_perslay[chem]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_scaffolds():
    smiles = ["Cc1ccccc1", "OC1=CC=CC=C1", "CCO", "C[C@H](c1ccccc1)C1CC1", "[Na+].[Cl-]"]
    groups = scaffold_groups(smiles)
    assert groups.tolist() == ["c1ccccc1", "c1ccccc1", "", "c1ccc(CC2CC2)cc1", ""]
    assert scaffold_groups([Chem.MolFromSmiles(text) for text in smiles]).tolist() == groups.tolist()
    folds = GroupKFold(3).split(skp.Graphs.from_smiles(smiles), groups=groups)
    assert sorted(test.tolist() for _, test in folds) == [[0, 1], [2, 4], [3]]


def test_real_molecules():
    smiles = pd.read_csv(shared_file("data/molecules/tox21.csv.gz"))["smiles"][:400]
    molecules = [Chem.MolFromSmiles(text) for text in smiles]
    graphs = as_graphs(molecules)
    for graph, given in zip(graphs, molecules, strict=True):
        molecule = standardised(given, MoleculeOptions())
        bonds = {
            (*sorted([b.GetBeginAtomIdx(), b.GetEndAtomIdx()]), str(b.GetBondType()))
            for b in molecule.GetBonds()
        }
        assert set(graph.to_networkx().edges(data="label")) == bonds
        rules = Descriptors.rdMolDescriptors
        shares = np.column_stack(
            [rules._CalcCrippenContribs(molecule), list(rules._CalcTPSAContribs(molecule))]
        )
        np.testing.assert_array_equal(graph.node_attributes[:, 2:5], shares)
    assert np.abs(graphs.node_attributes[:, 1]).max() <= 4
