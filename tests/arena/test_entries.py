import io
import zipfile

import pytest

from arena.entries import Entry
from arena.entries.entry import MAX_FILES


def test_a_folder_survives_its_archive_without_its_hidden_files(tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("main.py", "lib/help.py", ".env"):
        (tmp_path / name).write_text(name)
    entry = Entry.load(tmp_path)
    assert set(entry.files) == {"main.py", "lib/help.py"}
    assert Entry.from_zip(entry.to_zip()).digest() == entry.digest()


def test_a_link_is_refused(tmp_path):
    (tmp_path / "main.py").symlink_to(__file__)
    with pytest.raises(ValueError, match="is a link"):
        Entry.load(tmp_path)


def archive(names, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as packed:
        packed.comment = b"code:"
        for name in names:
            packed.writestr(name, "pass")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (archive(["../up.py"]), "not a plain path"),
        (archive(["/root.py"]), "not a plain path"),
        (archive(["a/" * 30_000 + "a.py"]), "over 255 characters"),  # a gigabyte of parents
        (archive(["a", "a/b"]), "both a file and a folder"),
        (archive(map(str, range(MAX_FILES + 1))), "the limits are"),
        (archive(["a"], zipfile.ZIP_BZIP2), "stored or deflated"),
        (b"not a zip", "cannot be read"),
    ],
    ids=range(7),
)
def test_an_unfit_archive_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        Entry.from_zip(content)
