"""The encoding of a text file, as a browser finds it: by its byte-order mark or by chardetng."""

from typing import IO

import chardetng_py
import webencodings

from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables.files.sources import pieces

_SAMPLE_LINES = 1000


def choose_encoding(file: IO[bytes], name: str) -> str:
    """Return the name of a codec. Lines of plain ASCII say nothing of it, and are passed over."""
    piece = next((piece for piece in pieces(file) if not piece.isascii()), b"")
    lines = (piece + file.readline(len(piece))).splitlines(keepends=True)
    sample = b"".join([line for line in lines if not line.isascii()][:_SAMPLE_LINES])
    guess = chardetng_py.detect(sample, allow_utf8=True, tld=b"uk")  # Western, if in doubt
    _, chosen = webencodings.decode(sample, guess.replace("cp874", "windows-874"))
    encoding: str = chosen.codec_info.name
    if not encoding.startswith("utf"):
        notice(
            f"{name} is not UTF-8 and is read as {encoding}. If letters look wrong, give "
            f"{reading_option('encoding')}."
        )
    return encoding
