"""Files that are written whole or not at all, and their hashes."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from volcast.errors import VolcastError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block finishes."""
    # Replacing /dev/null or a pipe would break it for every other program.
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (Path's raise)
    if is_special or path.parent == Path("/dev") or path == Path("-"):
        raise VolcastError(f"Cannot write {path}: it is not an ordinary file. Give a file's name.")
    temporary = path.with_name(f".volcast-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except OSError as error:
        raise VolcastError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, document: Any) -> None:
    """Write strict JSON: a NaN or an infinity is a bug, and raises."""
    write_whole(path, json.dumps(document, indent=1, allow_nan=False, ensure_ascii=False) + "\n")


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
