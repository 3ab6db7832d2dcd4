import pytest

from app.domain.cloud_forms import Field, Form, cloud_from, entries_of, form_of, named_in
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, CloudKind

TOP, SUB = "https://c.example/remote.php/webdav/", "https://c.example/nc/remote.php/webdav/"


def typed(form, address="", **others):
    entries = {Field[name.upper()]: text for name, text in others.items()}
    return cloud_from(form, {Field.ADDRESS: address, **entries})


@pytest.mark.parametrize(
    ("form", "address", "url"),
    [
        (Form.NEXTCLOUD, "c.example", TOP + "Haypile"),
        (Form.NEXTCLOUD, "\ufeff HTTPS://C.example/ \r\n", TOP + "Haypile"),
        (Form.NEXTCLOUD, "c.example/index.php/apps/files/files/12?dir=/#x", TOP + "Haypile"),
        (Form.NEXTCLOUD, "c.example/apps/files/?dir=/My%20own/a&fileid=3", TOP + "My own/a"),
        (Form.NEXTCLOUD, "https://c.example/login?redirect_url=/apps/files", TOP + "Haypile"),
        (Form.NEXTCLOUD, "https://c.example/settings/apps/installed", TOP + "Haypile"),
        (Form.NEXTCLOUD, "https://c.example/apps/photos/", TOP + "Haypile"),
        (Form.NEXTCLOUD, "c.example/nc/", SUB + "Haypile"),
        (Form.NEXTCLOUD, "c.example/nc/apps/dashboard/#/", SUB + "Haypile"),
        (Form.NEXTCLOUD, "c.example/nc/index.php/settings/user/security", SUB + "Haypile"),
        (Form.NEXTCLOUD, "c.example/nc/remote.php/dav", SUB + "Haypile"),
        (Form.NEXTCLOUD, "davs://c.example/nc/remote.php/webdav/Old/", SUB + "Old"),
        (
            Form.NEXTCLOUD,
            "c.example/u/me/index.php/apps/files",
            "https://c.example/u/me/remote.php/webdav/Haypile",
        ),
        (
            Form.NEXTCLOUD,
            "https://c.example/remote.php/dav/files/a%20b/",
            "https://c.example/remote.php/dav/files/a b/Haypile",
        ),
        (Form.NEXTCLOUD, "http://nas:8080", "http://nas:8080/remote.php/webdav/Haypile"),
        (Form.WEBDAV, "nas:80/dav/100%25/", "https://nas:80/dav/100%25"),
        (
            Form.WEBDAV,
            "<https://a%40b@wölkchen.example/x>",
            "https://a@b@xn--wlkchen-90a.example/x",
        ),
        (Form.WEBDAV, "fd00::1", "https://[fd00::1]/"),
        (Form.S3, "s3.example/bucket/a/b", "s3://s3.example/bucket/a/b"),
        (Form.S3, "http://nas:9000/bucket", "s3+http://nas:9000/bucket"),
        (Form.SFTP, "nas", "sftp://nas/~/"),
        (Form.SFTP, "me@nas:2222", "sftp://me@nas:2222/~/"),
        (Form.SFTP, "me@nas:backups #1", "sftp://me@nas/~/backups %231"),
        (Form.SFTP, "nas:/srv/b", "sftp://nas/srv/b"),
        (Form.SFTP, "[fd00::1]:23", "sftp://[fd00::1]:23/~/"),
        (Form.SFTP, "ssh://nas:23/~/b", "sftp://nas:23/~/b"),
        (Form.SMB, r"\\NAS\My share\50% #1", "smb://nas/My share/50%25 %231"),
        (Form.SMB, "smb://WORK;me@nas/share/", "smb://WORK%5Cme@nas/share"),
    ],
)
def test_an_address_as_people_paste_it(form, address, url):
    cloud = typed(form, address)
    assert cloud.url == url
    assert typed(form, url) == cloud, "as the recovery sheet prints it"
    assert form_of(cloud) is form
    assert cloud_from(form, entries_of(cloud)) == cloud, "editing would move it"


def test_a_field_counts_for_more_than_the_address():
    address = "me@c.example/apps/files/?dir=/Photos"
    assert named_in(Form.NEXTCLOUD, address) == {Field.USER: "me", Field.FOLDER: "Photos"}
    cloud = typed(Form.NEXTCLOUD, address, folder=" /Backups/ ", user="you ")
    assert (cloud.path, cloud.user) == ("remote.php/webdav/Backups", "you")
    assert typed(Form.SMB, "nas/a/b", top="share", folder="x\\y").path == "share/x/y"
    assert typed(Form.SFTP, "nas", folder="~/b").path == "b"
    assert typed(Form.B2, top="b2://Bucket", folder="b").url == "b2://Bucket/b"
    assert typed(Form.RCLONE, "my drive", folder="/b") == Cloud(CloudKind.RCLONE, "my drive", "/b")


def test_a_key_loses_the_spaces_around_it_and_a_password_only_its_line_break():
    assert typed(Form.B2, top="b", secret=" key\t\r\n").secret == "key"
    assert typed(Form.WEBDAV, "nas", secret="\ufeff word \r\n").secret == " word "
    assert cloud_from(Form.SFTP, {Field.ADDRESS: "nas", Field.SECRET: "x"}, b"/key").secret is None


@pytest.mark.parametrize(
    ("form", "address"),
    [
        (Form.WEBDAV, "https://me:hunter2@nas/dav"),
        (Form.WEBDAV, "me:hunter2@nas/dav"),
        (Form.WEBDAV, "me:hunter2/x@nas/dav"),
        (Form.SFTP, "me:hunter2@nas"),
        (Form.WEBDAV, "sftp://nas/dav"),
        (Form.WEBDAV, "nas:99999"),
        (Form.WEBDAV, "nas/a/../b"),
        (Form.NEXTCLOUD, "my cloud"),
        (Form.NEXTCLOUD, "https://"),
        (Form.S3, "s3.example"),
        (Form.RCLONE, ":sftp,ssh=touch"),
    ],
)
def test_what_is_no_address_is_refused_without_its_password(form, address):
    with pytest.raises(HaypileError) as raised:
        typed(form, address)
    assert raised.value.reason is Reason.CLOUD_ADDRESS_INVALID
    assert "hunter2" not in repr(raised.value.problem)
