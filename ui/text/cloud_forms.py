"""The forms for cloud storage: each kind's name, its fields, and what it says about them."""

from collections.abc import Mapping
from typing import NamedTuple

from app.domain.cloud_forms import Field, Form
from ui.text.translate import _


class Row(NamedTuple):
    label: str
    example: str = ""


class FormText(NamedTuple):
    name: str
    help: str
    rows: Mapping[Field, Row]


_FOLDER = Row(_("Folder"), _("Optional"))
_BUCKET = Row(_("Bucket"))
_LOGIN = {Field.USER: Row(_("User name")), Field.SECRET: Row(_("Password"))}

FORMS = {
    Form.NEXTCLOUD: FormText(
        _("Nextcloud"),
        _(
            "Paste the address that your browser shows. Make an app password in Nextcloud, under "
            "Settings › Security: with two-factor sign-in, your usual one does not work."
        ),
        {
            Field.ADDRESS: Row(_("Address"), "cloud.example.com"),
            Field.FOLDER: Row(_("Folder"), "Haypile"),
            Field.USER: _LOGIN[Field.USER],
            Field.SECRET: Row(_("App password")),
        },
    ),
    Form.WEBDAV: FormText(
        _("WebDAV"),
        _("Give the WebDAV address of your provider or NAS. It may end in a folder."),
        {Field.ADDRESS: Row(_("Address"), "https://example.com/dav/Backups"), **_LOGIN},
    ),
    Form.S3: FormText(
        _("S3 (Amazon, Wasabi, MinIO and others)"),
        _("First make a bucket on your provider’s web site, and a key that may write to it."),
        {
            Field.ADDRESS: Row(_("Endpoint"), "s3.eu-central-1.example.com"),
            Field.TOP: _BUCKET,
            Field.FOLDER: _FOLDER,
            Field.USER: Row(_("Access key ID")),
            Field.SECRET: Row(_("Secret access key")),
        },
    ),
    Form.B2: FormText(
        _("Backblaze B2"),
        _("First make a private bucket on Backblaze’s web site, and a key that may write to it."),
        {
            Field.TOP: _BUCKET,
            Field.FOLDER: _FOLDER,
            Field.USER: Row(_("Key ID")),
            Field.SECRET: Row(_("Application key")),
        },
    ),
    Form.SFTP: FormText(
        _("SFTP"),
        _(
            "For a server or NAS without Borg. The folder is inside your home folder there, "
            "unless it begins with a slash."
        ),
        {Field.ADDRESS: Row(_("Server"), "nas.local:22"), Field.FOLDER: _FOLDER, **_LOGIN},
    ),
    Form.SMB: FormText(
        _("Windows share (SMB)"),
        _("The share need not be mounted. In a domain, the user name is DOMAIN\\name."),
        {
            Field.ADDRESS: Row(_("Server"), "nas.local"),
            Field.TOP: Row(_("Share")),
            Field.FOLDER: _FOLDER,
            **_LOGIN,
        },
    ),
    Form.RCLONE: FormText(
        _("An rclone remote (Google Drive, OneDrive, Dropbox…)"),
        _(
            "Haypile cannot sign in to these by itself. Run “rclone config” in a terminal once, "
            "choose “New remote”, and answer its questions. For Google Drive you also need a "
            "client ID of your own: see rclone.org/drive."
        ),
        {Field.ADDRESS: Row(_("Remote")), Field.FOLDER: _FOLDER},
    ),
}

UNENCRYPTED = _(
    "With http://, your login travels unencrypted, and others on the network can read it. "
    "Use https:// if the server has it."
)


def fill_in(form: Form, field: Field) -> str:
    return _("Fill in “{field}”.").format(field=FORMS[form].rows[field].label)


def unusable(form: Form) -> str:
    """It quotes nothing that was typed, which may hold a password."""
    address = FORMS[form].rows.get(Field.ADDRESS)
    if not (address and address.example):
        return _("Haypile cannot use this folder. Its name may not have “..” or a line break.")
    return _(
        "Haypile cannot use this address. “{field}” looks like {example}, and holds no password. "
        "A folder may not be “..”."
    ).format(field=address.label, example=address.example)
