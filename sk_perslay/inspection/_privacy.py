"""Keep the training samples out of an explanation, which may be passed on without the model."""

import re

import numpy as np

from ..containers import Diagrams, Graphs, is_missing, label_text
from ._sources import Source

_NAMED_LABEL = re.compile(
    r"(?s)(?P<start>.*?label(\[\d+\])?=)(?P<label>.*?)(?P<end>(\((steps=\d+|up|down)\))*(/\w+)?)"
)


def without_training_data(diagrams: Diagrams, found: list[Source], graph: Graphs) -> Diagrams:
    """Return the sample's diagrams without what they hold of the training samples.

    That is in the names of features and channels, and in the stand-ins for missing covariates.
    """
    labels = set() if graph.node_labels is None else set(map(label_text, set(graph.node_labels.flat)))
    channels = list(diagrams.channels)
    for place, points in enumerate(diagrams[0]):
        named = _NAMED_LABEL.fullmatch(channels[place])
        if named and named["label"] not in labels and not points.any():
            channels[place] = f"{named['start']}#{place}{named['end']}"
    known = np.ones(diagrams._feature_matrix.shape[1])
    for source in found:
        if source.step is None and source.X is not None and is_missing(source.X[0]):
            known[source.features] = 0
    features = diagrams._feature_matrix * known
    return diagrams._replace(channels=channels, features=features, feature_names=[("x", len(known))])
