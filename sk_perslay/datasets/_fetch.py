"""Download TU data sets into a cache."""

import http.client
import os
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pooch

from .._core.checks import check_int, check_real
from ._files import read_files
from ._tu import MAX_BYTES, load_tudataset


def _download(url: str, target: str, _: pooch.Pooch, *, timeout: float, max_bytes: int) -> None:
    """Write a readable archive to pooch's temporary file. pooch tries again after a ValueError only.

    Its own downloaders know no limit on the size, no file: URL and none of the system's certificates.
    """
    os.remove(target)  # Made anew, it gets the usual permissions, which a shared cache needs.
    try:
        with urllib.request.urlopen(url, timeout=timeout) as response, open(target, "xb") as file:
            while block := response.read(2**20):
                if file.tell() + len(block) > max_bytes:
                    raise ValueError(f"the download is larger than max_bytes={max_bytes:,}")
                file.write(block)
        read_files(Path(target), max_bytes)
    except (OSError, ValueError, http.client.HTTPException) as error:
        refused = (
            isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code not in (408, 429)
        )
        raise (OSError if refused or "max_bytes" in str(error) else ValueError)(str(error)) from error


def fetch_tudataset(
    name: str,
    *,
    data_home: str | os.PathLike[str] | None = None,
    return_X_y: bool = False,
    target: str | None = "auto",
    base_url: str = "https://www.chrsmrrs.com/graphkerneldatasets",
    n_retries: int = 3,
    timeout: float = 30.0,
    max_bytes: int = MAX_BYTES,
    skip: str | Sequence[str] = (),
    directed: bool | None = None,
) -> Any:
    """Load a data set of the TUDataset collection by name, and download it if it is absent.

    Parameters
    ----------
    name : str
        Such as "MUTAG".
    data_home : path, optional
        The folder for ``NAME.zip``. By default ``$SK_PERSLAY_DATA``, else the user's cache.
    return_X_y, target, max_bytes, skip, directed
        As in `load_tudataset`.
    base_url : str
        Where ``NAME.zip`` is served.
    n_retries : int
        Further attempts after a failure that may pass.
    timeout : float
        Seconds for which the server may stay silent.

    Returns
    -------
    Bunch or tuple
        As from `load_tudataset`.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]*", name):
        raise ValueError(
            f"{name!r} is not a data set's name, such as 'MUTAG'. For a path use load_tudataset."
        )
    n_retries, max_bytes = check_int("n_retries", n_retries, 0), check_int("max_bytes", max_bytes)
    timeout = check_real("timeout", timeout, ends="()")
    if data_home is None:
        data_home = os.environ.get("SK_PERSLAY_DATA") or pooch.os_cache("sk_perslay")
    path = Path(data_home).expanduser() / f"{name}.zip"
    url = f"{base_url.rstrip('/')}/{name}.zip"
    if not path.exists():
        cache = pooch.Pooch(path.parent, "", {path.name: None}, {path.name: url}, retry_if_failed=n_retries)
        try:
            cache.fetch(path.name, downloader=partial(_download, timeout=timeout, max_bytes=max_bytes))
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {url}: {error}. Check the name, whose letter case matters, "
                f"or download the file by hand and save it as {path}."
            ) from error
    return load_tudataset(
        path, return_X_y=return_X_y, target=target, max_bytes=max_bytes, skip=skip, directed=directed
    )
