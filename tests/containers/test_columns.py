"""Graphs in predict that were read otherwise than those in fit."""

import networkx as nx
import numpy as np
import pytest

import sk_perslay as skp
from sk_perslay._graph_tools.columns import as_seen
from sk_perslay.containers import as_graphs
from sk_perslay.containers._columns import columns_seen, label_text, read_columns

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def read(keys, level="node"):
    graph = nx.path_graph(2)
    for data in (graph.nodes[0], graph.nodes[1], graph.edges[0, 1]):
        data.update(a=1, b=2, c=3, v=[4, 5])
    return skp.Graphs.from_networkx([graph], **{f"{level}_attributes": keys})


def labelled(*labels):
    graph = nx.path_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    return as_graphs([graph])


@pytest.mark.parametrize("level", ["node", "edge"])
def test_columns_are_found_by_name(level):
    field = f"{level}_attributes"
    seen = columns_seen(read(["a", "v", "b"], level), field)
    assert seen["names"] == ["a", "v[0]", "v[1]", "b"]

    def first_row(graphs):
        return read_columns(graphs, field, seen)[0].tolist()

    assert first_row(read(["b", "a", "v"], level)) == [1, 4, 5, 2]
    assert first_row(as_graphs(read(["a", "v", "b"], level).to_networkx())) == [1, 4, 5, 2]
    with pytest.warns(UserWarning, match=r"\['c'\] go unused"):
        assert first_row(read(["c", "b", "a", "v"], level)) == [1, 4, 5, 2]
    with pytest.warns(UserWarning, match="matched by position"):
        assert first_row(read(["a", "v", "c"], level)) == [1, 4, 5, 3]
    for keys in (["b", "v", "c"], ["a", "b"]):
        with pytest.raises(ValueError, match="those in fit are"):
            first_row(read(keys, level))


def test_items_whose_columns_differ_in_order_are_joined_by_name():
    graphs = as_graphs([read(["a", "b"])[0], read(["b", "a"])[0]])
    assert graphs.node_attribute_names == ("a", "b") and graphs.node_attributes.tolist() == [[1, 2]] * 4


def test_a_label_has_one_spelling():
    assert {
        label_text(one) for one in (1, 1.0, True, np.float32(1), "1", "1.0", " 1 ", "1.00e+00", "True")
    } == {"1"}
    assert [label_text(text) for text in ("01", "1.10", "1e5", "C ")] == ["01", "1.10", "1e5", "C"]


@pytest.mark.parametrize(
    "step", [skp.WeisfeilerLemanCounts(use_edge_labels=False), skp.PooledAttributes(use_edges=False)]
)
def test_steps_match_labels_by_value_and_attributes_by_name(step):
    for before, after in [
        (labelled(1, 2, 2), labelled("1.0", "2.0", "2 ")),
        (labelled("1.0", "2.0", "2.0"), labelled(1, 2, 2)),
        (read(["a", "b"]), read(["b", "a"])),
    ]:
        np.testing.assert_array_equal(step.fit(before).transform(before), step.transform(after))


def test_labels_of_another_kind_give_a_warning():
    seen = columns_seen(labelled("C", "O"), "node_labels")
    with pytest.warns(UserWarning, match="are numbers and those in fit were words"):
        read_columns(labelled(6, 8), "node_labels", seen)


def test_a_step_of_format_1_gets_the_labels_as_it_learnt_them():
    assert read_columns(labelled("1.0", "C "), "node_labels", as_seen(1)).ravel().tolist() == ["1.0", "C "]


def test_keys_that_were_not_read_are_reported_until_the_user_chooses():
    graph = nx.path_graph(2)
    for data in (graph.nodes[0], graph.nodes[1], graph.edges[0, 1]):
        data.update(label=1, charge=0)
    graphs = as_graphs([graph])
    assert "not read: ['charge', 'charge']" in repr(graphs[:1])
    for level in ("node", "edge"):
        with pytest.warns(UserWarning, match=rf"{level}s have data under \['charge'\], which was not read"):
            columns_seen(graphs, f"{level}_labels")
        with pytest.raises(ValueError, match=f"no {level} attributes.*'charge'"):
            columns_seen(graphs, f"{level}_attributes", required=True)
        columns_seen(skp.Graphs.from_networkx([graph], **{f"{level}_attributes": None}), f"{level}_labels")
