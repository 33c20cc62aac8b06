import os
from pathlib import Path

import pytest

from volcast import VolcastError
from volcast.files import replacing, write_whole


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_whole(tmp_path / "a.csv", "earlier")
    with pytest.raises(VolcastError, match="No space left"), replacing(tmp_path / "a.csv") as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["pipe", "-"])
def test_a_pipe_or_a_dash_is_not_replaced_by_a_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    with pytest.raises(VolcastError, match="not an ordinary file"):
        write_whole(Path(name), "rows")
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]
