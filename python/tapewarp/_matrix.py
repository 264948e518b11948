from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tapewarp import _core, _recovery

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Matrix:
    """The covariances or correlations of a frame's returns at one step."""

    frame: str
    time: np.datetime64
    """Of that step, in UTC. NaT if there are no symbols."""
    symbols: list[str]
    values: NDArray[np.float64]
    """Square and read-only, in the order of `symbols`."""

    def __repr__(self) -> str:
        return f"<Matrix of {len(self.symbols):,} symbols in {self.frame} at {self.time}>"

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, index=self.symbols, columns=self.symbols, copy=True)


class HasMatrices(ABC):
    def covariance(self, frame: str | None = None, *, symbols: Iterable[str] | None = None) -> Matrix:
        """The matrix of a frame that has `[frames.NAME.covariance]`, after its last step.

        `frame` may be left out where there is just one. `symbols` defaults to all that have had `min_steps`
        returns.
        """
        return self._square(frame, False, symbols)

    def correlation(self, frame: str | None = None, *, symbols: Iterable[str] | None = None) -> Matrix:
        """As `covariance`. A symbol that has not moved has NaN."""
        return self._square(frame, True, symbols)

    @abstractmethod
    def _copy_matrices(self) -> _core.Matrices: ...

    def _square(self, frame: str | None, correlations: bool, symbols: Iterable[str] | None) -> Matrix:
        name, nanos, names, values = self._copy_matrices().square(frame or "", correlations, _listed(symbols))
        return Matrix(name, np.datetime64(nanos, "ns"), names, values)


def covariance(
    recovery: str,
    frame: str | None = None,
    *,
    symbols: Iterable[str] | None = None,
    server_key: str | None = None,
    timeout: float = 30,
) -> Matrix:
    """Fetches a daemon's matrix from its `recovery` endpoint, within `timeout` seconds.

    `frame` and `symbols` are as in `Result.covariance`, and `server_key` as in `subscribe`.
    """
    return _fetch("covariance", recovery, frame, symbols, server_key, timeout)


def correlation(
    recovery: str,
    frame: str | None = None,
    *,
    symbols: Iterable[str] | None = None,
    server_key: str | None = None,
    timeout: float = 30,
) -> Matrix:
    """As `covariance`. A symbol that has not moved has NaN."""
    return _fetch("correlation", recovery, frame, symbols, server_key, timeout)


def _fetch(
    kind: str,
    recovery: str,
    frame: str | None,
    symbols: Iterable[str] | None,
    server_key: str | None,
    timeout: float,
) -> Matrix:
    request: dict[str, Any] = {"request": kind, "frame": frame or ""}
    if symbols is not None:
        request["symbols"] = _listed(symbols)
    reply, (values,) = _recovery.ask(recovery, request, server_key, timeout)
    side = len(reply["symbols"])
    time = np.datetime64((reply["time"] or "NaT").removesuffix("Z"), "ns")
    return Matrix(reply["frame"], time, reply["symbols"], values.view("<f8").reshape(side, side))


def _listed(symbols: Iterable[str] | None) -> list[str] | None:
    if symbols is None:
        return None
    names = [symbols] if isinstance(symbols, str) else list(symbols)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a symbol is a str, not {name!r}")
    return names
