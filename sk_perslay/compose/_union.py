"""The step that applies several others, and joins their outputs."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.parallel import iterate_tasks
from .._core.recipe import stamped
from .._core.state import public
from .._core.step import Step
from ..containers import Diagrams, Filtrations, Graphs, GraphStep, Runs, as_diagrams, without_loader


def _first_step(transformer: Any) -> Any:
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    return transformer


def _similarities(transformers: list[tuple[str, Any]]) -> dict[str, str]:
    found = {}
    for name, step in transformers:
        while isinstance(step, Pipeline):
            step = step.steps[-1][1]
        if isinstance(step, Step) and (similarity := step.similarity()):
            found[name] = similarity
    return found


def _column_names(transformer: Any) -> Runs:
    if hasattr(transformer, "name_runs"):
        return transformer.name_runs()
    try:
        return tuple(map(str, transformer.get_feature_names_out()))
    except AttributeError:  # Of a pipeline, the first steps may have no columns.
        return _column_names(transformer[1:]) if len(getattr(transformer, "steps", ())) > 1 else ()


def output_of(
    name: str, transformer: Any, X: Any, y: Any = None, fit: bool = False
) -> Filtrations | Diagrams:
    """Apply a branch of a union. A matrix becomes diagrams with features and no channels."""
    # scikit-learn would refuse to put sparse counts into the data frames that a user may have asked for.
    with config_context(transform_output="default" if hasattr(transformer, "name_runs") else None):
        if fit and hasattr(transformer, "fit_transform"):
            output = transformer.fit_transform(X, y)
        else:
            output = (transformer.fit(X, y) if fit else transformer).transform(X)
    if isinstance(output, Filtrations | Diagrams):
        return output
    if getattr(output, "ndim", None) != 2:
        return as_diagrams(output)
    # A foreign transformer may hand out an array that it, or its user, goes on to change.
    copy = not isinstance(transformer, Step)
    matrix = (
        output.astype(np.float64, copy=copy)
        if sp.issparse(output)
        else np.array(output, np.float64, copy=copy or None)
    )
    names = _column_names(transformer) or (("x", matrix.shape[1]),)
    try:
        return Diagrams._from_features(matrix, names)
    except ValueError as error:
        raise ValueError(f"In the output of {name!r}: {error}") from None


@public
class ChannelUnion(GraphStep):
    """Apply several transformers to the same samples, and keep their outputs apart.

    Either all give `Filtrations`, and so does the union; or each gives `Diagrams` or a feature
    matrix, and the union gives `Diagrams` with features. Names get the prefix ``name__``.
    Sparse features stay sparse.

    Parameters
    ----------
    transformer_list : list of (str, transformer)
        A transformer may be a `Pipeline`, another union, or "drop". As in ``FeatureUnion``,
        ``set_params`` reaches it by its name.
    n_jobs : int, optional
        Threads, each for one transformer at a time.
    verbose : bool
        Show the progress of fit.

    Attributes
    ----------
    transformers_ : list of (str, transformer)
        The fitted clones.

    Examples
    --------
    >>> import networkx as nx
    >>> from sk_perslay import HeatKernelSignature, NodeFiltration
    >>> union = ChannelUnion([("heat", HeatKernelSignature()), ("local", NodeFiltration())])
    >>> union.fit_transform([nx.path_graph(3)]).names
    ('heat__hks(t=10)', 'local__degree')
    """

    _FORMER_DEFAULTS: ClassVar = {"warn_ignored_edges": False}

    def __init__(
        self, transformer_list: Sequence[tuple[str, Any]], *, n_jobs: int | None = None, verbose: bool = False
    ) -> None:
        self.transformer_list = transformer_list
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _named(self) -> dict[str, Any]:
        try:
            return dict(self.transformer_list)
        except (TypeError, ValueError):
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments, and with ``deep`` each transformer and its arguments."""
        params = super().get_params(deep=False)
        for name, transformer in self._named().items() if deep else ():
            params[name] = transformer
            if hasattr(transformer, "get_params"):
                params.update({f"{name}__{key}": value for key, value in transformer.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set arguments, replace a transformer by its name, or set ``name__argument``."""
        self.transformer_list = params.pop("transformer_list", self.transformer_list)
        if params.keys() & self._named().keys():
            self.transformer_list = [(name, params.pop(name, old)) for name, old in self.transformer_list]
        return super().set_params(**params)

    def _check_params(self) -> list[tuple[str, Any]]:
        named = self._named()
        if not named or len(named) != len(self.transformer_list):
            raise ValueError(
                "transformer_list must be a list of (name, transformer) pairs with distinct names."
            )
        for name, transformer in named.items():
            if not isinstance(name, str) or "__" in name or name in self.get_params(deep=False):
                raise ValueError(f"{name!r} cannot name a transformer. Use a string without '__'.")
            if transformer != "drop" and not (
                hasattr(transformer, "fit") and hasattr(transformer, "transform")
            ):
                raise TypeError(f"{name!r} is {transformer!r}. It must be a transformer or 'drop'.")
        if not (
            kept := [(name, transformer) for name, transformer in named.items() if transformer != "drop"]
        ):
            raise ValueError("Every transformer is 'drop'. Keep at least one.")
        return kept

    def _branches(self) -> list[Any]:
        return [
            transformer for _, transformer in getattr(self, "transformers_", None) or self._check_params()
        ]

    def reads_direction(self) -> bool:
        """Whether any branch does. A foreign transformer may."""
        firsts = map(_first_step, self._branches())
        return any(not isinstance(first, GraphStep) or first.reads_direction() for first in firsts)

    def _takes_converted(self) -> bool:
        return all(self._wants_graphs(transformer) for transformer in self._branches())

    @staticmethod
    def _wants_graphs(transformer: Any) -> bool:
        first = _first_step(transformer)
        return isinstance(first, Step) and first._takes_converted()

    def _apply(
        self, transformers: list[tuple[str, Any]], X: Any, y: Any, fit: bool
    ) -> Filtrations | Diagrams:
        wanted = any(map(self._wants_graphs, self._branches()))
        graphs = None
        if wanted:  # Convert once, and not in every branch.
            graphs = self._fit_graphs(X) if fit else self._graphs(X)

        def run(name: str, transformer: Any) -> tuple[str, Filtrations | Diagrams]:
            data = graphs if self._wants_graphs(transformer) else X
            return name, output_of(name, transformer, data, y, fit)

        progress = "inputs" if fit and self.verbose else None
        with self._around_branches():
            parts = dict(iterate_tasks(run, transformers, n_jobs=self.n_jobs, progress=progress))
        # The length of a data loader counts its batches.
        source = without_loader(X) if graphs is None else graphs
        if fit:
            self._remember(source, y)
        for name, part in parts.items():
            if len(part) != len(source):
                raise ValueError(
                    f"{name!r} returned {len(part)} samples for {len(source)}. It must keep them all."
                )
        filtrations = {name: part for name, part in parts.items() if isinstance(part, Filtrations)}
        diagrams = {name: part for name, part in parts.items() if isinstance(part, Diagrams)}
        if filtrations and diagrams:
            raise ValueError(
                f"{next(iter(filtrations))!r} gives filtrations and {next(iter(diagrams))!r} does not. "
                "End the first with a persistence step, as in make_pipeline(filtration, GraphPersistence())."
            )
        if filtrations:
            return Filtrations._join(filtrations)
        joined = Diagrams._join(diagrams, source.ids if isinstance(source, Graphs | Diagrams) else None)
        return joined._replace(similarities=_similarities(transformers))

    def fit_transform(self, X: Any, y: Any = None) -> Filtrations | Diagrams:  # type: ignore[override]
        """Fit a clone of each transformer, and join their outputs."""
        transformers = [(name, clone(transformer)) for name, transformer in self._check_params()]
        self.__dict__.pop("transformers_", None)
        output = self._apply(transformers, X, y, fit=True)
        self.transformers_ = transformers
        return stamped(output, X, self)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a clone of each transformer."""
        self.fit_transform(X, y)
        return self

    def transform(self, X: Any) -> Filtrations | Diagrams:
        """Join the outputs of the fitted transformers."""
        check_is_fitted(self)
        return self._apply(self.transformers_, X, None, fit=False)
