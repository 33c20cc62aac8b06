"""The check of a whole release that needs no model to be run: hashes, schemas and completeness."""

from volcast.errors import VolcastError
from volcast.release.documents import SCHEMA_SUFFIX, parse_document
from volcast.release.layout import CHECKSUMS, FEATURE_SPEC, MANIFEST, is_release_file
from volcast.release.reading import Release

_NAMED_FAULTS = 10


def _raise_together(faults: list[str]) -> None:
    if len(faults) > _NAMED_FAULTS:
        faults = [*faults[:_NAMED_FAULTS], f"... and {len(faults) - _NAMED_FAULTS} more files."]
    if faults:
        raise VolcastError("\n".join(faults))


def check_release(release: Release) -> None:
    """Raise, naming each file at fault, unless all are present, unchanged and well formed."""
    release.fetch(release.checksums)
    faults = []
    for path in release.checksums:
        try:
            content = release.read_bytes(path)
            is_document = (
                is_release_file(path) and path.endswith(".json") and not path.endswith(SCHEMA_SUFFIX)
            )
            if is_document and path != MANIFEST:
                parse_document(path, content)
        except VolcastError as error:
            faults.append(str(error))
    _raise_together(faults)
    needed = [FEATURE_SPEC, *(path for entry in release.manifest.models.values() for path in entry.files)]
    _raise_together(
        [
            f"{path} is needed, but {CHECKSUMS} does not list it. Get the release again."
            for path in needed
            if not release.has(path)
        ]
    )
