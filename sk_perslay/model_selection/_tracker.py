"""Follow the bound through training."""

from typing import Any

import numpy as np

from .._core.checks import check_int, check_real
from .._core.state import Stored, public
from ..bounds import margins
from ..certificates import theorem1_bound
from ..estimators import Classification, RecordCallback


@public
class BoundTracker(Stored, RecordCallback):
    """A skorch callback that writes Theorem 1 and its parts to a `PerslayClassifier`'s ``history_``.

    A tracked epoch gets "log_bound" (the ``log_raw`` of `Bound`), "margin_loss", "train_error",
    "spectral_norms", "beta" and "w_norm". With an ``eval_set`` it also gets "eval_error" and
    "eval_margin_loss".

    Parameters
    ----------
    every : int
        Track every so many epochs, and the first and the last.
    eval_set : (diagrams, labels), optional
        Only measured; training never sees it.
    delta : float
        The chance that the bound may fail.
    """

    def __init__(
        self, every: int = 1, *, eval_set: tuple[Any, Any] | None = None, delta: float = 0.05
    ) -> None:
        self.every = every
        self.eval_set = eval_set
        self.delta = delta

    def on_epoch_end(self, net: Any, dataset_train: Any = None, **kwargs: Any) -> None:
        epoch, record = len(net.history), self.record_
        if record is None or not isinstance(record.task, Classification) or not record.task.flat:
            raise ValueError(
                "BoundTracker follows a bound on the error of a PerslayClassifier with one target, "
                "not a regressor or another net."
            )
        if epoch % check_int("every", self.every) and epoch not in (1, net.last_epoch_):
            return
        logits = record.outputs(dataset_train.X)
        found = margins(logits, dataset_train.y)[dataset_train.in_bound]
        bound = theorem1_bound(record, found, check_real("delta", self.delta, 0, 1, "()"), 1)
        row = {
            "log_bound": bound.log_raw,
            "margin_loss": bound.margin_loss,
            "train_error": float(np.mean(logits.argmax(1) != dataset_train.y)),
            "spectral_norms": bound.terms["spectral_norms"],
            "beta": bound.terms["beta"],
            "w_norm": bound.terms["w_sq"] ** 0.5,
        }
        if self.eval_set is not None:
            diagrams, y = record.input_map.read(self.eval_set[0]), np.ravel(self.eval_set[1])
            if len(diagrams) != len(y):
                raise ValueError(
                    f"eval_set has {len(diagrams)} diagrams and {len(y)} labels. Give one for each."
                )
            logits, own = record.outputs(diagrams), y.astype(object)[:, None] == record.task.classes[0]
            row["eval_error"] = float(np.mean(record.task.predictions(logits) != y))
            safe = own.any(1) & (margins(logits, own.argmax(1)) > record.settings.gamma)
            row["eval_margin_loss"] = float(np.mean(~safe))
        for key, value in row.items():
            net.history.record(key, value)
