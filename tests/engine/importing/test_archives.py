import gzip
import tempfile
import zipfile

import pytest

from engine.core.errors import InputError
from engine.importing import archives
from engine.importing.read import read_files
from tests.engine.importing.exports import counts, rows, values, write_workbook, write_zip

MARCH, APRIL = rows("2024-03-14 08:00"), rows("2024-04-14 08:00", "2024-04-14 09:00")


@pytest.fixture(autouse=True)
def nothing_is_left_unpacked(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("temporary")))
    yield
    assert not list(folder.glob("fluewise-*"))


def test_a_zip_reads_like_the_files_in_it(tmp_path):
    book = write_workbook(tmp_path, {"May": [["Time", "NOx"], ["2024-05-14 08:00", 7]]}).read_bytes()
    inner = write_zip(tmp_path, {"march.csv": MARCH}, "inner.zip").read_bytes()
    others = {"README.txt": "Our data", "plan.pdf": "%PDF", "__MACOSX/._april.csv": "\0", "~$may.xlsx": "\0"}
    files = {"2024/april.csv.gz": gzip.compress(APRIL.encode()), "inner.zip": inner, "may.xlsx": book}
    imported = read_files([write_zip(tmp_path, files | others)])
    assert values(imported) == {"NOx": [1, 1, 2, 7]}
    assert imported.summary.files == ("april.csv", "march.csv", "may.xlsx")
    assert counts(imported)["other_files"] == 2


def test_a_name_that_leaves_the_archive_is_only_a_name(tmp_path):
    imported = read_files([write_zip(tmp_path, {"../../march.csv": MARCH})])
    assert (imported.summary.files, values(imported)) == (("march.csv",), {"NOx": [1]})


def test_names_in_the_code_page_of_chinese_windows_are_read(tmp_path):
    path = write_zip(tmp_path, {f"#{number}XXXX.csv": MARCH for number in (3, 4)})
    path.write_bytes(path.read_bytes().replace(b"XXXX", "机组".encode("gbk")))
    assert list(values(read_files([path]))) == ["#3机组 NOx", "#4机组 NOx"]


@pytest.mark.parametrize("kind", ["zip", "gz", "gz in parts"])
def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(APRIL) + 1)
    path = write_zip(tmp_path, {"march.csv": MARCH, "april.csv": APRIL})
    if kind != "zip":
        whole, part = gzip.compress(APRIL.encode() * 2), gzip.compress(APRIL.encode())
        path.write_bytes(whole if kind == "gz" else part * 2)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read_files([path])


def test_archives_that_cannot_be_read_say_why(tmp_path):
    with pytest.raises(InputError, match="no CSV, text or Excel file"):
        read_files([write_zip(tmp_path, {"plan.pdf": "%PDF"})])
    path = write_zip(tmp_path, {"april.csv": APRIL})
    whole = path.read_bytes()
    for cut in (whole[:-30], gzip.compress(APRIL.encode())[:-12]):
        path.write_bytes(cut)
        with pytest.raises(InputError, match="cut off"):
            read_files([path])
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("april.csv", APRIL)
        archive.infolist()[0].flag_bits |= 1
    with pytest.raises(InputError, match="password"):
        read_files([path])
