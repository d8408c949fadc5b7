"""joblib's Dask backend, made to survive the loss of a worker."""

from functools import partial
from typing import Any

import joblib


def _identity(value: Any) -> Any:
    return value


class _RecoverableClient:
    """A Dask client that sends data as tasks. The scheduler keeps those, and can run them again."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def scatter(self, data: Any, **_: Any) -> Any:
        # Inside a partial, the data is not searched for keys and nested tasks.
        return self._client.submit(partial(_identity, data), pure=False)


def on_dask(client: Any) -> joblib.parallel_config:
    """Return a context in which ``n_jobs`` runs on a Dask cluster, even if workers are lost.

    This is ``joblib.parallel_config(backend="dask")`` with one change. joblib sends each array
    (labels, the indices of a fold) to a single worker, and fails if that worker is lost. Here the
    scheduler keeps a copy.

    Parameters
    ----------
    client : distributed.Client
        Each of its workers needs sk_perslay installed.
    """
    if not hasattr(client, "ncores"):
        raise TypeError(
            f"client must be a distributed.Client, such as Client(address or cluster); got {client!r}."
        )
    return joblib.parallel_config(backend="dask", client=_RecoverableClient(client))
