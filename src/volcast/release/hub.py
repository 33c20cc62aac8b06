"""Transfer to and from the Hugging Face Hub, and the Hub client's errors in plain words."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from volcast.errors import VolcastError
from volcast.release.layout import CHECKSUMS, FEATURE_SPEC, MANIFEST

_REPO_ID = re.compile(r"[\w][\w.-]*/[\w][\w.-]*", re.ASCII)
_LOG_IN = "run `hf auth login` or set HF_TOKEN"
# By the name of the client's exception, or of the nearest of its bases.
_DOWNLOAD_ADVICE = {
    "RevisionNotFoundError": "It has no such revision: check the branch, tag or commit.",
    "RepositoryNotFoundError": f"Check the name; for a private repository, {_LOG_IN}.",
    "LocalEntryNotFoundError": "The Hub was not reached, and the cache has no copy. Check the network and "
    "HF_HUB_OFFLINE, or give a local folder to --release.",
    "Exception": "{reason}. Check the name and the network, or give a local folder to --release.",
}
_UPLOAD_ADVICE = {
    "HfHubHTTPError": f"{{reason}}. You need a token that may write there: {_LOG_IN}.",
    "Exception": "{reason}. Check the network and HF_HUB_OFFLINE, and run the command again.",
}


def check_repo_id(repo_id: str) -> None:
    if not _REPO_ID.fullmatch(repo_id):
        raise VolcastError(f"{repo_id!r} is not the name of a Hub repository. Write it as OWNER/NAME.")


@contextmanager
def hub_errors(action: str, advice: Mapping[str, str]) -> Iterator[None]:
    """Turn whatever the Hub client raises into a VolcastError. Its errors share no base class."""
    try:
        yield
    except VolcastError:
        raise
    except Exception as error:
        way_out = next(advice[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in advice)
        reason = str(error).strip().partition("\n")[0][:160].rstrip(".") or type(error).__name__
        raise VolcastError(f"Cannot {action}. {way_out.format(reason=reason)}") from error


def _download(repo_id: str, revision: str | None, paths: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    more = f" and {len(paths) - 3} more files" if len(paths) > 3 else ""
    with (
        hub_errors(f"get {', '.join(paths[:3])}{more} from hf://{repo_id}", _DOWNLOAD_ADVICE),
        disable_progress_bars(),
    ):
        return Path(snapshot_download(repo_id, revision=revision, allow_patterns=list(paths)))


def open_snapshot(address: str) -> tuple[Path, Callable[[Sequence[str]], None]]:
    """The cached folder of OWNER/NAME[@REVISION], and a function that brings more of that commit into it."""
    repo_id, _, revision = address.partition("@")
    check_repo_id(repo_id)
    snapshot = _download(repo_id, revision or None, [CHECKSUMS, MANIFEST, FEATURE_SPEC])

    def download(paths: Sequence[str]) -> None:
        _download(repo_id, snapshot.name, paths)

    return snapshot, download


def _existing_repository(api: Any, repo_id: str) -> Any | None:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return api.model_info(repo_id, revision="main")
    except HfHubHTTPError as error:
        if error.response.status_code in (401, 404):
            return None
        raise


def upload(
    repo_id: str, files: Mapping[str, Path], message: str, *, public: bool, replaces: Callable[[str], bool]
) -> str:
    """Make one commit of `files`, and return its hash. It also deletes the other files that it `replaces`."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
    from huggingface_hub.utils import disable_progress_bars

    api = HfApi()
    with (
        hub_errors(f"publish to hf://{repo_id}", _UPLOAD_ADVICE),
        nullcontext() if sys.stderr.isatty() else disable_progress_bars(),
    ):
        existing = _existing_repository(api, repo_id)
        if existing is None:
            api.create_repo(repo_id, private=not public, exist_ok=True)
        elif not existing.private and not public:
            raise VolcastError(
                f"hf://{repo_id} is public, so nothing was uploaded. Add --public --license ID to publish "
                "there, or choose another name."
            )
        held = [sibling.rfilename for sibling in existing.siblings or ()] if existing else []
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(path, file) for path, file in files.items()),
            *(CommitOperationDelete(path) for path in held if replaces(path) and path not in files),
        ]
        commit = api.create_commit(repo_id, operations, commit_message=message)
        # Only now, so that the repository is never public without its licence.
        if existing and existing.private and public:
            api.update_repo_settings(repo_id, private=False)
    return commit.oid
