"""Short names for long things: equal content gives an equal digest, in any process."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """96 bits of the SHA-256 of `parts`: arrays, bytes, or anything that JSON can hold."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            content = f"{part.dtype.str}{part.shape}".encode() + part.tobytes()
        elif isinstance(part, bytes):
            content = part
        else:
            content = json.dumps(part, sort_keys=True).encode()
        whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:24]
