"""Damage that the decoders pass over in silence. Each check raises OSError."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

import simplejpeg

# libjpeg also warns of stray bytes among the headers and of a little padding at the end, which many cameras write.
JPEG_DAMAGE = re.compile(
    r"premature end|bad \w+ code|instead of RST|\d{3} extraneous bytes before marker 0xd\d"
    r"|unsupported marker|bogus|two SO[IF] markers",
    re.IGNORECASE,
)


def check_jpeg(content: bytes) -> None:
    """OpenCV fills in what it cannot decode, and only prints a warning."""
    try:
        simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        if JPEG_DAMAGE.search(str(warning)):
            raise OSError(f"it is damaged ({warning})") from warning


def check_tiff_pieces(path: Path, spans: Iterable[tuple[int, int]], compression: str, jpeg_tables: bytes) -> None:
    """libtiff stops once it has a piece's pixels, before the checksum, and only warns of a damaged JPEG.

    Args:
        spans: The offset and length in bytes of each strip or tile.
    """
    is_deflated = "deflate" in compression
    if not is_deflated and compression != "jpeg":
        return
    with path.open("rb") as file:
        for offset, length in spans:
            file.seek(offset)
            piece = file.read(length)
            if length and is_deflated:
                _check_deflated(piece)
            elif length:  # The tables and the piece each have their own marks of start and end.
                check_jpeg(jpeg_tables[:-2] + piece[2:] if jpeg_tables else piece)


def _check_deflated(piece: bytes) -> None:
    try:
        zlib.decompress(piece)
    except zlib.error as error:
        raise OSError("it is damaged or cut short") from error
