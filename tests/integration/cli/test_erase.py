import shutil


def test_erase_previews_asks_and_says_what_remains(haypile, terminal, docs, files, drive):
    letter = files / "letters" / "dear.txt"
    shutil.copy(letter, files / "copy.txt")
    haypile("backup")

    unasked = haypile("erase", "docs", letter, code=2)
    assert "It is in 1 backup." in unasked.err
    assert "Add --yes" in unasked.err
    assert haypile("find", "docs", "dear", "--json").paths == [bytes(letter)]

    screen = terminal("erase", "docs", letter)
    screen.answer("cannot be undone", "y")
    screen.answer("Exclude it from future backups", "")
    said = screen.finish(code=1).partition("Erased from 1 backup.")[2]
    assert "copy.txt has the same contents" in said

    haypile("backup")
    assert haypile("ls", "docs", letter.parent, "--deleted", "--json").paths == []
    assert letter.read_text() == "first draft"

    drive.rename(drive.with_name("away"))
    assert "Not connected" in haypile("erase", "docs", files / "disk.iso", "--yes", code=1).out
    haypile("erase", "docs", files / "disk.iso", "--cancel")
    assert "not pending" in haypile("erase", "docs", files / "disk.iso", "--cancel", code=2).err
