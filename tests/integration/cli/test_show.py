from tests.support import documents


def test_a_documents_text_and_its_changes_are_printed(haypile, docs, files):
    letter, notes = files / "letter.odt", files / "notes.txt"
    letter.write_bytes(documents.odt("Dear all", "The tap drips."))
    notes.write_bytes("one\r\n\ttwo\u202e\r\n".encode("utf-16"))
    (files / "cut.odt").write_bytes(letter.read_bytes()[:99])
    haypile("backup", "docs")
    letter.write_bytes(documents.odt("Dear all", "The tap runs."))
    haypile("backup", "docs")
    notes.write_text("one\n2\n")
    first = haypile("list", "docs", "--json").json[0]["name"]

    assert haypile("show", "docs", letter).out == "Dear all\n\nThe tap runs.\n"
    assert haypile("show", "docs", notes).out == "one\n\ttwo\\u202e\n"
    (shown,) = haypile("show", "docs", letter, "--at", first, "--json").json
    assert shown == {"text": "Dear all\n\nThe tap drips.", "cut_short": False}
    changes = haypile("show", "docs", letter, "--at", first, "--against", "latest")
    assert changes.out == "  Dear all\n- The tap drips.\n+ The tap runs.\n"
    assert "are the same" in haypile("show", "docs", letter, "--against", "current").err
    rows = haypile("show", "docs", notes, "--against", "current", "--json").json
    assert [(row["change"], row["new_line"], row["new"]) for row in rows] == [
        ("same", 1, "one"),
        ("changed", 2, "2"),
    ]
    assert "may be damaged" in haypile("show", "docs", files / "cut.odt", code=2).err
    assert "not in that backup" in haypile("show", "docs", files / "absent", code=2).err
    assert "No preview" in haypile("show", "docs", files / "letters", code=2).err
