import io

import joblib
import numpy as np
import pandas as pd
import pytest

import sk_perslay as skp

COLUMNS = {"graph": "g", "source": "u", "target": "v"}
EDGES = pd.DataFrame({"g": ["b", "a", "b"], "u": [1, 5, 2], "v": [2.0, 6.0, 3.0], "w": [0.1, 0.2, 0.3]})
NODES = pd.DataFrame({"g": list("bbbaa"), "node": [3, 2, 1, 5, 6], "label": list("xyzxx"), "mass": range(5)})


def test_tables_say_which_graph_is_which():
    assert skp.Graphs.from_edge_table(EDGES, **COLUMNS).ids.tolist() == ["a", "b"]
    with pytest.warns(UserWarning, match="'c', have no rows"):
        graphs = skp.Graphs.from_edge_table(
            EDGES, **COLUMNS, nodes=NODES, node_attributes="mass", weight="w", ids=pd.Series(list("bca"))
        )
    assert graphs.n_edges.tolist() == [2, 0, 1] and graphs[::-1].ids.tolist() == ["a", "c", "b"]
    first = graphs[0].to_networkx()
    assert dict(first.nodes(data="label")) == {3: "x", 2: "y", 1: "z"}
    assert first.edges[2, 3]["weight"] == 0.3 and first.nodes[1]["attributes"] == [2]


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (EDGES, {"ids": ["a"]}, "graph 'b', which is not in ids"),
        (EDGES, {"ids": list("aba")}, "'a' twice"),
        (EDGES, {"nodes": NODES[1:]}, "Row 2 of the edge table names node 3 of graph 'b'"),
        (EDGES, {"nodes": pd.concat([NODES, NODES])}, "Row 5 of the node table repeats"),
        (EDGES, {"weight": "size"}, "no column 'size'"),
        (EDGES, {"node_label": "kind"}, "Pass nodes="),
        (EDGES.assign(u=[1, None, 2]), {}, "Row 1 of the edge table has no 'u'"),
        (EDGES.assign(u=list("1x2")), {}, "mix text and numbers"),
    ],
)
def test_bad_tables_are_named(edges, options, message):
    with pytest.raises(ValueError, match=message):
        skp.Graphs.from_edge_table(edges, **COLUMNS, **options)


def from_text(text, **options):
    return skp.Graphs.from_edge_table(pd.read_csv(io.StringIO(text), **options), **COLUMNS)


@pytest.mark.parametrize("options", [{}, {"dtype": str}, {"dtype": str, "keep_default_na": False}])
@pytest.mark.parametrize(
    "text",
    [
        "g,u,v\na,1,2.0\na,2,3.0\n",
        "g,u,v\na ,1,2 \n a,2,3\n",
        "g,u,v\na,1,2.00e+00\na,2,3\n",
        "g,u,v\n,,\na,1,2\n,,\na,2,3\n , , \n",
        "g,u,v\na,1,2e+00\na,\uff12,3\n",
        "G, U ,V\na,1,2\na,2,3\n",
    ],
)
def test_tables_as_people_type_them(text, options):
    graphs = from_text(text, **options)
    assert graphs.ids.tolist() == ["a"] and graphs.edges.tolist() == [[0, 1], [1, 2]]


def test_ids_that_differ_stay_apart_and_keep_their_spelling():
    graphs = from_text("g,u,v\n1.0,007,7\n1.10,NA,Nan\n1.1,x,y\n", dtype=str, keep_default_na=False)
    assert graphs.ids.tolist() == ["1.0", "1.1", "1.10"]
    assert graphs.node_ids.tolist() == ["007", "7", "x", "y", "NA", "Nan"]
    table = {"g": [1, 1], "u": [1, 2], "v": ["2 ", "3.0"]}
    assert skp.Graphs.from_edge_table(table, **COLUMNS, ids=["1.0"]).node_ids.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g,u,v\n,,\na,x,y\na,y,n/a\n", "Row 2 of the edge table has no 'v', only 'n/a'"),
        ("g,u,v\na,1,2\na,NA,3\n", "Row 1 of the edge table has no 'u', only 'NA'"),
        ("g,u,v\na,1,2\na,2,NA\na,3,4\n", "Row 1 of the edge table has no 'v'"),
        ("g,u,v\na,x,#REF!\n", "Row 0 of the edge table has no 'v'"),
        ("g,u,v\na,1,2\n,2,3\n", "Row 1 of the edge table has no 'g'"),
        ("g,u,v\na,1,2\na,1.000,3\n", "'1.000' may mean 1 or 1000"),
        ("G, g,u,v\na,a,1,2\n", "several columns 'g'"),
    ],
)
def test_a_cell_without_a_clear_value_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        from_text(text, dtype=str, keep_default_na=False)


def test_a_word_among_numeric_ids_gives_a_warning():
    with pytest.warns(UserWarning, match="Row 1 of the edge table has '1,200' for 'u'"):
        from_text('g,u,v\na,1,1200\na,"1,200",3\na,3,4\n', dtype=str)


def test_edge_columns_are_read_when_named_and_reported_otherwise():
    edges = EDGES.assign(label=["single", "double", "triple"])
    graphs = skp.Graphs.from_edge_table(edges, **COLUMNS, edge_label="label", edge_attributes=["w", "u"])
    assert graphs.edge_labels.ravel().tolist() == ["double", "single", "triple"]
    assert graphs.edge_attribute_names == ("w", "u")
    assert graphs.edge_attributes.tolist() == [[0.2, 5], [0.1, 1], [0.3, 2]]
    # A column "label" of an edge table is often the class of the graph, which must not leak into X.
    unasked = skp.Graphs.from_edge_table(edges, **COLUMNS)
    assert unasked.edge_labels is None and "not read: ['w', 'label']" in repr(unasked)


@pytest.mark.parametrize("library", ["polars", "lazy polars", "pyarrow", "dict"])
def test_every_data_frame_gives_the_same_graphs(library):
    def read(frame, column):
        options = {"nodes": frame(NODES), "node_attributes": "mass", "weight": "w", "ids": column(["b", "a"])}
        return joblib.hash(skp.Graphs.from_edge_table(frame(EDGES), **COLUMNS, **options))

    module = np if library == "dict" else pytest.importorskip(library.split()[-1])
    make = getattr(module, {"polars": "DataFrame", "lazy polars": "LazyFrame"}.get(library, "table"), dict)
    column = module.Series if "polars" in library else module.array
    assert read(lambda table: make(table.to_dict("list")), column) == read(pd.DataFrame, pd.Series)


@pytest.mark.filterwarnings("error")
def test_the_usual_columns_are_read_in_any_letter_case():
    edges = {"g": [1, 1], "u": [0, 1], "v": [1, 2], "Weight": [0.5, 2.0]}
    nodes = {"g": [1, 1, 1], "node": [0, 1, 2], "Label": ["C", "N", "O"]}
    keys = {"graph": "g", "source": "u", "target": "v"}
    graphs = skp.Graphs.from_edge_table(edges, **keys, nodes=nodes)
    assert graphs.edge_weights.tolist() == [0.5, 2] and graphs.node_labels.ravel().tolist() == ["C", "N", "O"]
    for options in ({"weight": None}, {"edge_attributes": "weight"}):
        assert skp.Graphs.from_edge_table(edges, **keys, **options).edge_weights is None
    with pytest.warns(UserWarning, match="weights were not read.*'heavy'"):
        assert skp.Graphs.from_edge_table(edges | {"Weight": ["heavy", "light"]}, **keys).edge_weights is None
