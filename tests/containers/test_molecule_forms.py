"""One molecule gives one graph and one prediction however it is written, and isomers give their own."""

import pickle

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.containers import MoleculeOptions, as_graphs, reading_of, standardised
from sk_perslay.datasets import scaffold_groups

Chem = pytest.importorskip("rdkit.Chem")
AllChem = pytest.importorskip("rdkit.Chem.AllChem")
isomers = pytest.importorskip("rdkit.Chem.EnumerateStereoisomers")

SPELLINGS = [
    ("CS(C)=O", "C[S+](C)[O-]"),
    ("CS(C)(=O)=O", "C[S+2](C)([O-])[O-]", "C[S+](C)(=O)[O-]"),
    ("CP(C)(C)=O", "C[P+](C)(C)[O-]"),
    ("COP(=O)([O-])OC", "CO[P+]([O-])([O-])OC"),
    ("C[Se](C)=O", "C[Se+](C)[O-]"),
    ("C[S@](=O)CC", "C[S@+]([O-])CC"),
    ("C[N+](=O)[O-]", "CN(=O)=O"),
    ("[O-][n+]1ccccc1", "O=n1ccccc1"),
    ("CN=[N+]=[N-]", "CN=N#N", "C[N-][N+]#N"),
    ("CC=[N+]=[N-]", "C[CH-][N+]#N"),
    ("CC(N)=O", "CC(=[NH2+])[O-]"),
    ("CCn1cc[n+](C)c1", "CC[n+]1ccn(C)c1"),
    ("CNC(N)=[NH2+]", "C[NH+]=C(N)N", "CN[C+](N)N"),
    ("Cc1nnn[n-]1", "Cc1nn[n-]n1"),
    ("CN(C)c1cc[n+](C)cc1", "C[N+](C)=C1C=CN(C)C=C1"),
    ("Cc1csc[n+]1C", "Cc1c[s+]cn1C"),
    ("CC(=O)C=C([O-])CC", "CC(=O)[CH-]C(=O)CC", "CC([O-])=CC(=O)CC"),
    ("C[n+]1cc([O-])on1", "C[N+]1=CC(=O)O[N-]1"),
    ("COP(=S)([O-])OC", "COP(=O)([S-])OC"),
    ("[S-]C#N", "S=C=[N-]"),
    ("CI=O", "C[I+][O-]"),
    ("C[O+]=C", "CO[CH2+]"),
    ("CC(=O)[N-]C(=O)CC", "CC([O-])=NC(=O)CC", "CC(=O)N=C([O-])CC"),
    ("CC(=O)[O-].[Na+]", "CC(=O)O[Na]"),
    ("CN.Cl", "CN.[H+].[Cl-]"),
    ("NC(=N)c1ccccc1", "[H]/N=C(/N)c1ccccc1", "NC(=N)C1=CC=CC=C1"),
    ("Cc1ccccc1", "[CH3:1][c:2]1[cH:3]cccc1", "[2H]Cc1ccccc1"),
]
# Each has centres or double bonds whose isomers are hard to tell apart.
SKELETONS = [
    "OC(=O)C=CC(=O)O",
    "CC=CC=CCO",
    "CC(N)C(=O)O",
    "CC1CCC(O)CC1",
    "CC1CC(C)C1",
    "C1CCC2CCCCC2C1",
    "OC(=O)C(O)C(O)C(=O)O",
    "OCC(O)C(O)C(O)CO",
    "OC1C(O)C(O)C1O",
    "CCCCCCCC(O)CCCCCCCC",
    "CCCCCCCC(=CC)CCCCCCCC",
    "CC(=NO)c1ccccc1",
    "CS(=O)CC=CC",
]


def described(X, **options):
    """Return all that the steps read of each molecule, in a form that no order of the atoms changes."""
    graphs = skp.Graphs.from_rdkit(X, **options)
    counts = skp.WeisfeilerLemanCounts(3, n_features=None).fit_transform(graphs)
    steps = (skp.PooledAttributes(), skp.StereoCounts(), skp.Handedness(), skp.CisTransCounts())
    return np.hstack([counts, *(step.fit_transform(graphs) for step in steps)])


def rewritten(text, rng):
    """Return the molecule with its atoms in a random order, in a random one of its forms."""
    molecule = Chem.MolFromSmiles(text)
    molecule = Chem.AddHs(molecule) if rng.random() < 0.5 else molecule
    molecule = Chem.RenumberAtoms(molecule, rng.permutation(molecule.GetNumAtoms()).tolist())
    form = rng.integers(4)
    if form == 0:
        return Chem.MolToSmiles(molecule, canonical=False, kekuleSmiles=True)
    if form == 1:
        return Chem.MolFromSmiles(Chem.MolToSmiles(molecule, canonical=False), sanitize=False)
    return pickle.loads(pickle.dumps(molecule)) if form == 2 else molecule


def stereoisomers(text):
    found = isomers.EnumerateStereoisomers(Chem.MolFromSmiles(text))
    return list({Chem.MolToInchi(isomer): Chem.MolToSmiles(isomer) for isomer in found}.values())


@pytest.mark.parametrize("hydrogens", [False, True])
def test_spellings_give_one_graph(hydrogens):
    rng = np.random.default_rng(0)
    texts = [
        (row, text) for row, own in enumerate(SPELLINGS) for text in own if "2H" not in text or not hydrogens
    ]
    texts = [(row, text) for row, text in texts if "/" not in text or not hydrogens] * 3
    found = described(
        [rewritten(text, rng) for _, text in texts] + [own[0] for own in SPELLINGS], hydrogens=hydrogens
    )
    for values, (row, text) in zip(found, texts):
        np.testing.assert_allclose(values, found[len(texts) + row], atol=1e-9, err_msg=text)


def test_respelling_keeps_the_compound():
    for text in (text for own in SPELLINGS[:-2] for text in own if "[H+]" not in text):
        before, after = Chem.MolFromSmiles(text), standardised(Chem.MolFromSmiles(text), MoleculeOptions())
        assert [(a.GetSymbol(), a.GetTotalNumHs()) for a in after.GetAtoms()] == [
            (a.GetSymbol(), a.GetTotalNumHs()) for a in before.GetAtoms()
        ]
        assert Chem.GetFormalCharge(after) == Chem.GetFormalCharge(before)


def test_the_usual_spelling_and_the_order_of_the_atoms_stay():
    graphs = skp.Graphs.from_smiles(["C[S+](C)[O-]", "[H]OC([H])([H])[H]"])
    assert [" ".join(row[:3]) for row in graphs.node_labels] == [
        "C 3 0",
        "S 0 0",
        "C 3 0",
        "O 0 0",
        "O 1 0",
        "C 3 0",
    ]
    assert graphs[0].edge_labels.ravel().tolist() == ["SINGLE", "SINGLE", "DOUBLE"]
    assert skp.Graphs.from_smiles(["CO", "[H]OC", "[H][H]"], hydrogens=True).n_nodes.tolist() == [6, 6, 2]


def test_salts_and_charges_stay_unless_the_parent_is_asked_for():
    forms = [
        "NCC(=O)O",
        "[NH3+]CC(=O)[O-]",
        "NCC(=O)[O-].[Na+]",
        "NCC(=O)O[K]",
        "Cl.NCC(=O)O",
        "O.[Cl-].[NH3+]CC(=O)O",
    ]
    assert len(np.unique(described(forms), axis=0)) == len(forms)
    for hydrogens in (False, True):
        found = described(forms, parent=True, hydrogens=hydrogens)
        np.testing.assert_allclose(found, found[[0] * len(forms)], atol=1e-9)


@pytest.mark.parametrize(
    ("salt", "drug"),
    [
        ("[Na+].O=C1[N-]C(=O)C(c2ccccc2)(c2ccccc2)N1", "O=C1NC(=O)C(c2ccccc2)(c2ccccc2)N1"),
        ("[Na+].CCC1(CC)C([O-])=NC(=O)NC1=O", "CCC1(CC)C(=O)NC(=O)NC1=O"),
        ("[Na+].[O-]C1=NS(=O)(=O)c2ccccc12", "O=C1NS(=O)(=O)c2ccccc12"),
        ("[K+].CC(=O)Nc1ccc([O-])cc1", "CC(=O)Nc1ccc(O)cc1"),
    ],
)
def test_the_parent_of_a_salt_is_the_usual_tautomer(salt, drug):
    assert Chem.MolToSmiles(standardised(Chem.MolFromSmiles(salt), MoleculeOptions(parent=True))) == (
        Chem.CanonSmiles(drug)
    )


def test_a_racemate_is_one_compound_whichever_enantiomer_is_drawn():
    single = described(["C[C@H](N)CO |&1:1|", "C[C@@H](N)CO |&1:1|", "C[C@H](N)CO |o1:1|", "CC(N)CO"])
    np.testing.assert_allclose(single, single[[3] * 4], atol=1e-9)
    texts = ["C[C@H](N)[C@H](O)F", "C[C@@H](N)[C@@H](O)F", "C[C@H](N)[C@@H](O)F"]
    drawn, mirrored, diastereomer = described([f"{text} |&1:1,3|" for text in texts])
    assert np.allclose(drawn, mirrored) and not np.allclose(drawn, diastereomer)


@pytest.mark.parametrize("hydrogens", [False, True])
@pytest.mark.parametrize("skeleton", SKELETONS)
def test_stereoisomers_differ_whatever_the_order_of_their_atoms(skeleton, hydrogens):
    rng, texts = np.random.default_rng(1), [skeleton, *stereoisomers(skeleton)]
    graphs = skp.Graphs.from_rdkit(
        texts + [rewritten(t, rng) for _ in range(6) for t in texts], hydrogens=hydrogens
    )
    counts, volumes = (
        step.fit_transform(graphs).reshape(7, len(texts), -1)
        for step in (skp.StereoCounts(), skp.Handedness())
    )
    assert len(texts) > 2 and len(np.unique(counts[0], axis=0)) == len(texts)
    np.testing.assert_array_equal(counts, counts[[0] * 7])
    sides = skp.CisTransCounts().fit_transform(graphs).reshape(7, len(texts), -1)
    np.testing.assert_array_equal(sides, sides[[0] * 7])
    np.testing.assert_allclose(volumes, volumes[[0] * 7], atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_stereochemistry_survives_networkx_and_a_new_order_of_the_nodes():
    rng, texts = np.random.default_rng(3), ["CCO", "C[C@H](N)/C(F)=C(/O)Cl", "C[C@]1(O)CC[C@@H](N)CC1"] * 5
    shuffled = []
    for graph in skp.Graphs.from_smiles(texts).to_networkx():
        shuffled.append(nx.Graph(**graph.graph))
        shuffled[-1].add_nodes_from(rng.permutation(len(graph)).tolist())
        shuffled[-1].update(nx.relabel_nodes(graph, dict(enumerate(rng.permutation(len(graph)).tolist()))))
    step = skp.StereoCounts().fit(texts)
    np.testing.assert_array_equal(step.transform(shuffled), step.transform(texts))
    with pytest.raises(ValueError, match="hydrogens=True"):
        step.transform(skp.Graphs.from_smiles(texts, hydrogens=True).to_networkx())


def test_stereochemistry_from_coordinates_is_that_of_the_smiles():
    texts = ["C[C@H](N)C(=O)O", "C/C=C\\CO", "C/C=C/CO", "C[C@H]1CC[C@@H](O)CC1", "C[C@H]1CC[C@H](O)CC1"]
    texts, blocks = [*texts, "C[C@H](O)/C=C\\C1CC1"], []
    for molecule in (Chem.AddHs(Chem.MolFromSmiles(text)) for text in texts):
        AllChem.EmbedMolecule(molecule, randomSeed=0)
        blocks.append(Chem.MolFromMolBlock(Chem.MolToMolBlock(molecule), removeHs=False))
    found = described(texts + blocks)
    np.testing.assert_allclose(found[: len(texts)], found[len(texts) :], atol=1e-9)
    unsanitised = Chem.MolFromMolBlock(Chem.MolToMolBlock(blocks[-1]), sanitize=False)
    np.testing.assert_allclose(*described([texts[-1], unsanitised]), atol=1e-9)
    places = blocks[0].GetConformer().GetPositions()
    np.testing.assert_array_equal(skp.Graphs.from_rdkit(blocks, positions=True)[0].positions, places[:6])
    np.testing.assert_array_equal(
        skp.Graphs.from_rdkit(blocks, positions=True, hydrogens=True)[0].positions, places
    )
    like = reading_of(skp.Graphs.from_rdkit(blocks, positions=True, fixed_frame=True))
    assert as_graphs(blocks, like=like).fixed_frame and skp.Graphs.from_rdkit(blocks).positions is None
    with pytest.raises(ValueError, match="row 0.*no conformer"):
        as_graphs(texts, like=like)


def test_a_model_predicts_the_same_for_every_form_and_learns_from_stereo():
    rng = np.random.default_rng(2)
    tails = ["C", "CC", "CO", "CCN", "c1ccccc1", "CS(C)=O", "C(=O)[O-]", "CCl", "C1CC1", "Cn1cc[n+](C)c1"]
    texts = [f"{a}/C=C{way}C{b}" for a in ("C", "NC", "OC") for b in tails for way in "/\\"]
    y = np.array([3.0 * ("\\" in text) + 0.1 * len(text) for text in texts])
    model = skp.GraphRegressor(random_state=0).fit(texts[8:], y[8:])
    expected = model.predict(texts)
    assert (np.diff(expected[:8])[::2] > 1).all()
    for container in (list, pd.Series, skp.Graphs.from_rdkit):
        forms = container([rewritten(text, rng) for text in texts])
        np.testing.assert_allclose(model.predict(forms), expected, atol=1e-3)
    plain = skp.GraphRegressor().fit(skp.Graphs.from_smiles(texts, stereo=False), y)
    assert "stereo" in model.group_names_ and "stereo" not in plain.group_names_
    assert np.abs(np.diff(plain.predict(texts))[::2]).max() < 1e-3


@pytest.mark.parametrize("option", [{"hydrogens": True}, {"parent": True}, {"stereo": False}])
def test_a_model_reads_raw_molecules_as_in_fit_and_refuses_other_graphs(option):
    texts, y = ["CCO", "CC(=O)[O-].[Na+]", "C/C=C/C", "c1ccccc1N"], [0, 1, 2, 3]
    graphs = skp.Graphs.from_smiles(texts, **option)
    model = make_pipeline(skp.PooledAttributes(), Ridge()).fit(graphs, y)
    for raw in (
        texts,
        [Chem.MolFromSmiles(t) for t in texts],
        [Chem.AddHs(Chem.MolFromSmiles(t)) for t in texts],
    ):
        np.testing.assert_allclose(model.predict(raw), model.predict(graphs))
    with pytest.raises(ValueError, match=f"read with {next(iter(option))}="):
        model.predict(skp.Graphs.from_smiles(texts))
    with pytest.raises(ValueError, match=rf"X\[1\] was read with {next(iter(option))}="):
        as_graphs([graphs[0], skp.Graphs.from_smiles(texts)[0]])


def as_of_format_2(stored):
    state = {
        key: value for key, value in stored.__getstate__().items() if key not in ("_reading", "_molecules")
    }
    loaded = type(stored).__new__(type(stored))
    loaded.__setstate__(state | {"format_version": 2})
    return loaded


@pytest.mark.parametrize("hydrogens", [False, True])
def test_an_older_model_is_not_fed_other_hydrogens_in_silence(hydrogens):
    texts = ["CCO", "c1ccccc1N", "[H]C(C)(C)Cl"]
    graphs, others = (skp.Graphs.from_smiles(texts, hydrogens=flag) for flag in (hydrogens, not hydrogens))
    step = as_of_format_2(skp.PooledAttributes().fit(graphs))
    assert step.transform(["[H]OC1SN1"]).any()  # Surroundings that RDKit must be asked about.
    np.testing.assert_allclose(step.transform(texts), step.transform(as_of_format_2(graphs)))
    for wrong in (others, as_of_format_2(others)):
        with pytest.raises(ValueError, match=f"in fit with hydrogens={hydrogens}"):
            step.transform(wrong)
    # This one holds nothing that would tell.
    step, whole = as_of_format_2(skp.NodeFiltration()), [Chem.AddHs(Chem.MolFromSmiles("CO"))]
    assert len(step.transform(whole)[0]["degree"]) == 6
    for stripped in (skp.Graphs.from_rdkit(whole), skp.Graphs.from_smiles(["CO"]), ["CO"]):
        with pytest.warns(UserWarning, match="hydrogens=True"):
            step.transform(stripped)


@pytest.mark.filterwarnings("error")
def test_one_branch_of_an_older_union_tells_the_others_of_the_hydrogens():
    steps = [("spectrum", skp.LaplacianSpectrum(2)), ("pooled", skp.PooledAttributes())]
    union = skp.ChannelUnion(steps).fit(["CCO", "c1ccccc1N"])
    expected = union.transform(["CO"]).features
    union.transformers_ = [(name, as_of_format_2(step)) for name, step in union.transformers_]
    np.testing.assert_allclose(as_of_format_2(union).transform(["CO"]).features, expected)


def test_an_atom_without_parameters_takes_those_of_its_nearest_kin():
    texts = [
        "OCC[Se]C",
        "OCCSC",
        "C[As](C)(=O)O",
        "CP(C)(=O)O",
        "C[Hg]Cl",
        "N[Pt](N)(Cl)Cl",
        "CCS(F)(F)(F)(F)F",
        "*CO",
    ]
    charges = [graph.node_attributes[:, 1] for graph in skp.Graphs.from_smiles(texts, hydrogens=True)]
    np.testing.assert_allclose(charges[0], charges[1])
    np.testing.assert_allclose(charges[2], charges[3])
    assert all(abs(own.sum()) < 1e-9 and own.min() < -0.05 for own in charges)


def test_scaffolds_of_mapped_respelled_and_unusual_molecules():
    toluenes = [
        "Cc1ccccc1",
        "C[c:1]1ccccc1",
        "[CH3:1][c:2]1[cH:3]cccc1",
        Chem.AddHs(Chem.MolFromSmiles("Cc1ccccc1")),
    ]
    unusual = Chem.MolFromSmiles("c1ccccc1C(C)(C)(C)C", sanitize=False)
    assert set(scaffold_groups([*toluenes, unusual])) == {"c1ccccc1"}
    assert set(scaffold_groups(["O=S1CCCC1", "[O-][S+]1CCCC1"])) == {"O=S1CCCC1"}
    assert len(scaffold_groups([Chem.MolFromSmiles("C1CC12(C)CC2", sanitize=False)])) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (Chem.Mol(), "no atoms"),
        (Chem.MolFromXYZBlock("2\n\nC 0 0 0\nO 0 0 1.1\n"), "no bonds"),
        ("[H][H]", "only hydrogens"),
        ("CCO ethanol", "has a space"),
        (Chem.MolToMolBlock(Chem.MolFromSmiles("CO")), "MolFromMolBlock"),
        ("InChI=1S/CH4/h1H4", "MolFromInchi"),
    ],
)
def test_rows_without_a_molecule_say_why(row, message):
    with pytest.raises(ValueError, match=f"row 1.*{message}"):
        skp.Graphs.from_rdkit(["C", row])


def test_processes_give_the_same_graphs_and_the_same_rows():
    texts = ["C[C@H](N)O", "F/C=C/F", "c1ccccc1", "C[S+](C)[O-]"] * 260
    assert joblib.hash(skp.Graphs.from_smiles(texts, n_jobs=2)) == joblib.hash(skp.Graphs.from_smiles(texts))
    with pytest.raises(ValueError, match="row 1040"):
        skp.Graphs.from_smiles([*texts, "C1"], n_jobs=2)
