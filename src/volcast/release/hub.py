"""Downloads from the Hugging Face Hub, and the Hub client's errors in plain words."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from volcast.errors import VolcastError
from volcast.release.layout import CHECKSUMS, FEATURE_SPEC, MANIFEST

_UNREACHABLE = "Check the network and HF_HUB_OFFLINE, or give a local folder to --release."
_NO_ACCESS = "Check the name; for a private repository, run `hf auth login` or set HF_TOKEN."
# By the name of the client's exception, or of one of its bases.
_ADVICE = {
    "HFValidationError": "Write the repository as OWNER/NAME.",
    "RevisionNotFoundError": "It has no such revision: check the branch, tag or commit.",
    "RepositoryNotFoundError": _NO_ACCESS,
    "LocalEntryNotFoundError": f"The Hub was not reached, and the cache lacks these files. {_UNREACHABLE}",
    "HfHubHTTPError": "The Hub refused the request. Check your token's rights, or try again later.",
}


@contextmanager
def hub_errors(action: str) -> Iterator[None]:
    """Turn whatever the Hub client raises into a VolcastError. Its errors share no base class."""
    try:
        yield
    except VolcastError:
        raise
    except Exception as error:
        kinds = (kind.__name__ for kind in type(error).__mro__)
        advice = next((_ADVICE[kind] for kind in kinds if kind in _ADVICE), None)
        detail = str(error).strip().partition("\n")[0][:160].rstrip(".")
        raise VolcastError(f"Cannot {action}. {advice or f'{detail}. {_UNREACHABLE}'}") from error


def _download(repo_id: str, revision: str | None, paths: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    more = f" and {len(paths) - 3} more files" if len(paths) > 3 else ""
    with hub_errors(f"get {', '.join(paths[:3])}{more} from hf://{repo_id}"), disable_progress_bars():
        return Path(snapshot_download(repo_id, revision=revision, allow_patterns=list(paths)))


def open_snapshot(address: str) -> tuple[Path, Callable[[Sequence[str]], None]]:
    """The cached folder of OWNER/NAME[@REVISION], and a function that brings more of that commit into it."""
    repo_id, _, revision = address.partition("@")
    snapshot = _download(repo_id, revision or None, [CHECKSUMS, MANIFEST, FEATURE_SPEC])

    def download(paths: Sequence[str]) -> None:
        _download(repo_id, snapshot.name, paths)

    return snapshot, download
