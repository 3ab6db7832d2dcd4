"""Addresses of clouds as people type them, and the causes in rclone's errors."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain import codec
from app.domain.addresses import parse_address
from app.domain.cloud_addresses import check_cloud, parse_cloud, region_of
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, CloudKind, Location
from app.engine.repository.cloud.failures import problem_of
from tests.support.plans import refused

WEBDAV, S3, B2, SFTP, SMB, RCLONE = CloudKind


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rclone:my drive:a/b", Cloud(RCLONE, "my drive", "a/b")),
        ("rclone:nas:", Cloud(RCLONE, "nas", "")),
        ("rclone:nas:/srv//x/", Cloud(RCLONE, "nas", "/srv/x")),
        ("HTTPS://me%40x@NAS:8443/a%20b/", Cloud(WEBDAV, "nas", "a b", "me@x", 8443)),
        ("dav://nas/x", Cloud(WEBDAV, "nas", "x", plain_http=True)),
        ("s3://KEY@host/bucket/x?region=eu", Cloud(S3, "host", "bucket/x", "KEY", region="eu")),
        ("b2://KEY@My-Bucket/x", Cloud(B2, "", "My-Bucket/x", "KEY")),
        ("sftp://me@[::1]:23/~/x", Cloud(SFTP, "::1", "x", "me", 23)),
        ("sftp://me@nas/srv/x", Cloud(SFTP, "nas", "/srv/x", "me")),
        (r"\\nas\share\x", Cloud(SMB, "nas", "share/x", check_budget=None)),
    ],
)
def test_an_address_gives_its_place(text, expected):
    assert parse_address(text) == expected
    assert parse_cloud(expected.url).is_same_place(expected)


@pytest.mark.parametrize(
    "text",
    [
        "rclone:nas",
        "rclone::local:/etc",
        "rclone:nas,ssh=touch:x",
        "rclone:-v:x",
        "https://me:hunter2@nas/x",
        "https://nas/a/../b",
        "https://nas:99999/x",
        "https://nas/x?y=1",
        "https:///x",
        "https://nas/a%0Ab",
        "s3://host",
        "smb://nas",
        "https://nas/" + "x" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_one_is_refused_without_its_password(text):
    with refused(Reason.CLOUD_ADDRESS_INVALID) as caught:
        parse_address(text)
    assert "hunter2" not in repr(caught.value.problem)


@given(st.sampled_from(CloudKind), st.text(max_size=20), st.text(max_size=20))
def test_a_valid_place_survives_its_address_and_storing_but_its_secret_does_not(kind, path, user):
    try:
        cloud = check_cloud(Cloud(kind, "" if kind is B2 else "nas", f"top/{path}", user))
    except HaypileError:
        return
    assert parse_cloud(cloud.url).path == cloud.path
    stored = codec.encode(replace(cloud, secret="hunter2"))
    assert "hunter2" not in repr(stored)
    assert codec.decode(stored, Location) == cloud


def test_the_region_comes_from_the_hosts_name():
    assert region_of(parse_cloud("s3://s3.eu-central-003.example.com/b")) == "eu-central-003"
    assert region_of(parse_cloud("s3://nas/b")) == ""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "googleapi: Error 403: The user's Drive storage quota has been exceeded.",
            Reason.DESTINATION_FULL,
        ),
        ("googleapi: Error 403: Rate Limit Exceeded, rateLimitExceeded", Reason.CLOUD_BUSY),
        (
            "Cannot upload files, storage cap exceeded. (403 storage_cap_exceeded)",
            Reason.DESTINATION_FULL,
        ),
        ("couldn't fetch token: invalid_grant: maybe token expired?", Reason.LOGIN_EXPIRED),
        ("ExpiredToken: The provided token has expired. status code: 400", Reason.LOGIN_EXPIRED),
        ("SignatureDoesNotMatch: status code: 403", Reason.LOGIN_REFUSED),
        ('Put "https://nas/Quota/x?sig=hunter2": unexpected EOF', Reason.CONNECTION_LOST),
        ("cannot write Quota/data/0/1: hunter2", Reason.CLOUD_FAILING),
    ],
)
def test_an_error_gets_its_cause_and_keeps_no_secret(text, reason):
    problem = problem_of(text, Cloud(WEBDAV, "nas", "Quota", secret="hunter2"))
    assert problem.reason is reason
    assert "hunter2" not in problem.detail
