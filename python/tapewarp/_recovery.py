import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapewarp import _core
from tapewarp._errors import Error


def ask(
    endpoint: str, request: Mapping[str, Any], server_key: str | None = None, timeout: float = 10
) -> tuple[dict[str, Any], list[NDArray[np.uint8]]]:
    """One request to a daemon's recovery socket. Returns the reply's JSON, and its further parts uncopied."""
    first, *parts = _core.ask_recovery(endpoint, json.dumps(request), server_key or "", timeout)
    reply = json.loads(first.tobytes())
    if "error" in reply:
        raise Error(f"{endpoint}: {reply['error']}")
    return reply, parts
