import subprocess


def test_a_server_is_set_up_from_nothing(haypile, terminal, sshd, home, files, tmp_path):
    sshd.introduce(home, key=False, known=False)
    address = sshd.address()
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", sshd.host_key], text=True).split()[
        1
    ]
    assert "ssh://me@nas:23/./b" in haypile("server", "test", "me@nas:23/./b", code=2).err
    made = haypile("server", "key", address, "--append-only")
    (public,) = (home / ".ssh").glob("haypile-*.pub")
    key = public.with_suffix("")
    sshd.authorized_keys.write_text(made.out)
    add = ("add", "docs", "--source", files, "--to", address, "--ssh-key", key, "--append-only")

    assert fingerprint in haypile(*add, "--fingerprint", "SHA256:wrong", code=2).err
    asked = terminal("server", "test", address)
    asked.expect(fingerprint)
    asked.answer("Trust this server?", "y")
    assert "Sign in: failed" in asked.finish(code=2)
    (home / ".ssh/known_hosts").unlink()

    assert "haypile key export" in haypile(*add, "--fingerprint", fingerprint).err
    haypile("backup", "docs")
    haypile("restore", "docs", "--to", tmp_path / "back")
    assert (tmp_path / "back/files/letters/dear.txt").read_text() == "first draft"
    assert (sshd.home / "repository/transactions").exists()

    haypile("remove", "docs")
    (home / ".ssh/known_hosts").unlink()
    found = haypile("connect", address, "--ssh-key", key, "--fingerprint", fingerprint)
    assert "docs: 1 backup" in found.out
