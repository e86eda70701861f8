import errno

import pytest

from engine.core.errors import InputError
from engine.core.files import replacing


@pytest.mark.parametrize(
    ("code", "cause"), [(errno.ENOSPC, "disk is full"), (errno.EACCES, "open in another program")]
)
def test_a_failed_write_names_the_cause_and_keeps_the_old_file(tmp_path, code, cause):
    path = tmp_path / "report.xlsx"
    path.write_bytes(b"old")

    def write():
        with replacing(path) as file:
            file.write(b"half")
            raise OSError(code, "failed")

    with pytest.raises(InputError, match=cause):
        write()
    assert {entry.name: entry.read_bytes() for entry in tmp_path.iterdir()} == {"report.xlsx": b"old"}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="folder does not exist"), replacing(tmp_path / "no" / "file"):
        pass
