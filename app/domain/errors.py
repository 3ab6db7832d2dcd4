"""Typed reasons for everything that can go wrong. The front ends turn them into text."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from app.domain.values import frozen


class Remedy(StrEnum):
    """What the user does next."""

    FIX = "fix"
    WAIT = "wait"
    ACT = "act"
    REPAIR = "repair"
    REPORT = "report"


class Reason(StrEnum):
    """The values are stored in the history and printed as JSON, so they never change."""

    NAME_INVALID = "fix.name-invalid"
    NAME_TAKEN = "fix.name-taken"
    PLAN_UNKNOWN = "fix.plan-unknown"
    PLAN_ONLY_RESTORES = "fix.plan-only-restores"
    PLAN_RUNS_HERE = "fix.plan-runs-here"
    NO_SOURCES = "fix.no-sources"
    SOURCE_MISSING = "fix.source-missing"
    SOURCE_SILENT = "fix.source-silent"
    SOURCE_IN_DESTINATION = "fix.source-in-destination"
    SOURCE_IS_BACKUP = "fix.source-is-backup"
    NO_DESTINATIONS = "fix.no-destinations"
    DESTINATION_UNKNOWN = "fix.destination-unknown"
    DESTINATION_NOT_A_FOLDER = "fix.destination-not-a-folder"
    DESTINATION_NAME = "fix.destination-name"
    DESTINATION_NESTED = "fix.destination-nested"
    DESTINATION_DUPLICATE = "fix.destination-duplicate"
    DESTINATION_OTHER = "fix.destination-other"
    DESTINATION_LAST = "fix.destination-last"
    NICKNAME_INVALID = "fix.nickname-invalid"
    NICKNAME_TAKEN = "fix.nickname-taken"
    ADDRESS_INVALID = "fix.address-invalid"
    ADDRESS_PORT = "fix.address-port"
    REMOTE_BORG_INVALID = "fix.remote-borg-invalid"
    UPLOAD_LIMIT_INVALID = "fix.upload-limit-invalid"
    CLOUD_ADDRESS_INVALID = "fix.cloud-address-invalid"
    CLOUD_FOLDER_TAKEN = "fix.cloud-folder-taken"
    CLOUD_WITHOUT_BORG = "fix.cloud-without-borg"
    SEGMENT_SIZE_INVALID = "fix.segment-size-invalid"
    SEGMENT_SIZE_REFUSED = "fix.segment-size-refused"
    NOT_A_REPOSITORY = "fix.not-a-repository"
    BORG2_REPOSITORY = "fix.borg2-repository"
    ATTIC_REPOSITORY = "fix.attic-repository"
    NOT_ENCRYPTED = "fix.not-encrypted"
    PATTERN_EMPTY = "fix.pattern-empty"
    PATTERN_PASTED = "fix.pattern-pasted"
    PATTERN_INCLUDES = "fix.pattern-includes"
    PATTERN_MALFORMED = "fix.pattern-malformed"
    PATTERN_FOR_BORG = "fix.pattern-for-borg"
    TOO_MANY_EXCLUSIONS = "fix.too-many-exclusions"
    FILE_UNREADABLE = "fix.file-unreadable"
    FILE_ENCODING = "fix.file-encoding"
    FILE_TOO_LARGE = "fix.file-too-large"
    IMPORT_FOREIGN = "fix.import-foreign"
    IMPORT_DAMAGED = "fix.import-damaged"
    IMPORT_SYNTAX = "fix.import-syntax"
    IMPORT_TOO_COMPLEX = "fix.import-too-complex"
    IMPORT_TOO_NEW = "fix.import-too-new"
    IMPORT_VARIABLE = "fix.import-variable"
    IMPORT_EMPTY = "fix.import-empty"
    IMPORT_PASSWORD_COMMAND = "fix.import-password-command"
    EXPORT_NOT_SAVED = "fix.export-not-saved"
    PASSWORD_EMPTY = "fix.password-empty"
    PASSWORD_INVALID = "fix.password-invalid"
    NO_KEY = "fix.no-key"
    NOT_A_KEY = "fix.not-a-key"
    KEY_FOREIGN = "fix.key-foreign"
    KEY_DAMAGED = "fix.key-damaged"
    KEY_MISTYPED = "fix.key-mistyped"
    KEY_PASSWORD_NEEDED = "fix.key-password-needed"
    FILE_IN_THE_WAY = "fix.file-in-the-way"
    KEY_NOT_SAVED = "fix.key-not-saved"
    COMPRESSION_INVALID = "fix.compression-invalid"
    THREADS_INVALID = "fix.threads-invalid"
    PARITY_INVALID = "fix.parity-invalid"
    SCHEDULE_INVALID = "fix.schedule-invalid"
    RETENTION_INVALID = "fix.retention-invalid"
    COMMAND_INVALID = "fix.command-invalid"
    COMMAND_LIMIT_INVALID = "fix.command-limit-invalid"
    OUTPUT_NAME_INVALID = "fix.output-name-invalid"
    OUTPUT_NAME_TAKEN = "fix.output-name-taken"
    OUTPUT_WITHOUT_COMMAND = "fix.output-without-command"
    TOO_MANY_OUTPUTS = "fix.too-many-outputs"
    HEARTBEAT_ADDRESS_INVALID = "fix.heartbeat-address-invalid"
    NO_BACKUPS = "fix.no-backups"
    BACKUP_UNKNOWN = "fix.backup-unknown"
    BACKUP_PROTECTED = "fix.backup-protected"
    PATH_NOT_IN_BACKUP = "fix.path-not-in-backup"
    PATH_IN_NO_PLAN = "fix.path-in-no-plan"
    ERASE_TOO_MANY = "fix.erase-too-many"
    ERASE_EVERYTHING = "fix.erase-everything"
    TARGET_UNUSABLE = "fix.target-unusable"
    MOUNT_FOLDER_UNUSABLE = "fix.mount-folder-unusable"

    DESTINATION_ABSENT = "wait.destination-absent"
    DESTINATION_BUSY = "wait.destination-busy"
    DESTINATION_CHANGED = "wait.destination-changed"
    SERVER_UNREACHABLE = "wait.server-unreachable"
    CONNECTION_LOST = "wait.connection-lost"
    CLOUD_BUSY = "wait.cloud-busy"
    LOCAL_STATE_CHANGED = "wait.local-state-changed"
    KEYRING_NOT_STARTED = "wait.keyring-not-started"
    ON_BATTERY = "wait.on-battery"
    METERED_NETWORK = "wait.metered-network"
    OFFLINE = "wait.offline"
    COMMAND_SKIPPED = "wait.command-skipped"
    CHECK_BUDGET_SPENT = "wait.check-budget-spent"
    HEARTBEAT_UNREACHABLE = "wait.heartbeat-unreachable"
    STOPPED = "wait.stopped"

    PASSWORD_NEEDED = "act.password-needed"
    PASSWORD_WRONG = "act.password-wrong"
    PASSWORD_COMMAND_FAILED = "act.password-command-failed"
    KEYRING_LOCKED = "act.keyring-locked"
    KEYRING_REFUSED = "act.keyring-refused"
    KEYRING_SILENT = "act.keyring-silent"
    KEYRING_ABSENT = "act.keyring-absent"
    KEY_MISSING = "act.key-missing"
    DESTINATION_UNOPENED = "act.destination-unopened"
    DESTINATION_FULL = "act.destination-full"
    DESTINATION_LOCKED = "act.destination-locked"
    DESTINATION_UNREADABLE = "act.destination-unreadable"
    DESTINATION_UNWRITABLE = "act.destination-unwritable"
    DESTINATION_FAILING = "act.destination-failing"
    DESTINATION_REPLACED = "act.destination-replaced"
    DESTINATION_ROLLED_BACK = "act.destination-rolled-back"
    SSH_MISSING = "act.ssh-missing"
    SSH_MISCONFIGURED = "act.ssh-misconfigured"
    SSH_KEY_UNUSABLE = "act.ssh-key-unusable"
    HOST_KEY_UNKNOWN = "act.host-key-unknown"
    HOST_KEY_CHANGED = "act.host-key-changed"
    SIGN_IN_REFUSED = "act.sign-in-refused"
    REMOTE_BORG_FAILED = "act.remote-borg-failed"
    SERVER_TALKS = "act.server-talks"
    SERVER_PATH_REFUSED = "act.server-path-refused"
    SERVER_LACKS_BACKUPS = "act.server-lacks-backups"
    SERVER_FAILING = "act.server-failing"
    SERVER_FULL = "act.server-full"
    RCLONE_MISSING = "act.rclone-missing"
    RCLONE_REMOTE_UNKNOWN = "act.rclone-remote-unknown"
    RCLONE_MISCONFIGURED = "act.rclone-misconfigured"
    CERTIFICATE_UNKNOWN = "act.certificate-unknown"
    CERTIFICATE_INVALID = "act.certificate-invalid"
    LOGIN_NEEDED = "act.login-needed"
    LOGIN_REFUSED = "act.login-refused"
    LOGIN_EXPIRED = "act.login-expired"
    CLOUD_PLACE_MISSING = "act.cloud-place-missing"
    CLOUD_TAKEN_OVER = "act.cloud-taken-over"
    CLOUD_FILE_TOO_LARGE = "act.cloud-file-too-large"
    CLOUD_TWINS = "act.cloud-twins"
    CLOUD_FAILING = "act.cloud-failing"
    DRIVE_NOT_YOURS = "act.drive-not-yours"
    DRIVE_MOUNT_FAILED = "act.drive-mount-failed"
    SHARE_MOUNT_FAILED = "act.share-mount-failed"
    DRIVE_EJECT_FAILED = "act.drive-eject-failed"
    LOCAL_STATE_UNWRITABLE = "act.local-state-unwritable"
    TEMPORARY_FOLDER_FULL = "act.temporary-folder-full"
    OUT_OF_MEMORY = "act.out-of-memory"
    OUT_OF_DESCRIPTORS = "act.out-of-descriptors"
    OUT_OF_PROCESSES = "act.out-of-processes"
    SYSTEM_ERROR = "act.system-error"
    SETTINGS_TOO_NEW = "act.settings-too-new"
    SETTINGS_DAMAGED = "act.settings-damaged"
    SETTINGS_RECOVERED = "act.settings-recovered"
    TARGET_FULL = "act.target-full"
    PAR2_MISSING = "act.par2-missing"
    PAR2_FAILED = "act.par2-failed"
    PARITY_TOO_NEW = "act.parity-too-new"
    REPAIR_APPEND_ONLY = "act.repair-append-only"
    REPAIR_UNSIGNED = "act.repair-unsigned"
    FUSE_MISSING = "act.fuse-missing"
    MOUNT_FAILED = "act.mount-failed"
    UNMOUNT_FAILED = "act.unmount-failed"
    OPEN_FAILED = "act.open-failed"
    ENGINE_DIED = "act.engine-died"
    COMMANDS_UNAPPROVED = "act.commands-unapproved"
    COMMAND_FAILED = "act.command-failed"
    COMMAND_TIMED_OUT = "act.command-timed-out"
    OUTPUT_FAILED = "act.output-failed"
    HEARTBEAT_ADDRESS_NEEDED = "act.heartbeat-address-needed"
    HEARTBEAT_UNAPPROVED = "act.heartbeat-unapproved"
    HEARTBEAT_LOCKED = "act.heartbeat-locked"
    HEARTBEAT_UNTRUSTED = "act.heartbeat-untrusted"
    HEARTBEAT_REFUSED = "act.heartbeat-refused"
    IMPORT_UNANSWERED = "act.import-unanswered"
    PRUNING_HELD = "act.pruning-held"

    REPOSITORY_DAMAGED = "repair.repository-damaged"
    CONFIG_DAMAGED = "repair.config-damaged"
    DAMAGE_UNREPAIRED = "repair.damage-unrepaired"
    REPAIR_UNFINISHED = "repair.repair-unfinished"
    CATALOG_DAMAGED = "repair.catalog-damaged"

    UNEXPECTED = "report.unexpected"

    @property
    def remedy(self) -> Remedy:
        return Remedy(self.value.partition(".")[0])

    @property
    def needs_password(self) -> bool:
        """Whether typing the right password would help."""
        return self in (Reason.PASSWORD_NEEDED, Reason.PASSWORD_WRONG)

    @property
    def is_shared(self) -> bool:
        """Whether it lies in the plan or this computer, and so is the same at every destination."""
        return self in _SHARED


_SHARED = {
    Reason.SOURCE_MISSING,
    Reason.IMPORT_UNANSWERED,
    Reason.COMMANDS_UNAPPROVED,
    Reason.COMMAND_FAILED,
    Reason.COMMAND_SKIPPED,
    Reason.COMMAND_TIMED_OUT,
    Reason.OUTPUT_FAILED,
    Reason.PASSWORD_COMMAND_FAILED,
    Reason.KEYRING_ABSENT,
    Reason.KEYRING_LOCKED,
    Reason.KEYRING_NOT_STARTED,
    Reason.KEYRING_REFUSED,
    Reason.KEYRING_SILENT,
    Reason.SSH_MISSING,
    Reason.RCLONE_MISSING,
    Reason.RCLONE_MISCONFIGURED,
    Reason.LOCAL_STATE_UNWRITABLE,
    Reason.TEMPORARY_FOLDER_FULL,
    Reason.OUT_OF_MEMORY,
    Reason.OUT_OF_DESCRIPTORS,
    Reason.OUT_OF_PROCESSES,
}


@frozen
class Problem:
    reason: Reason
    path: bytes = b""
    subject: str = ""
    """What it is about, when that is no file: a plan's name, a pattern, a drive's label."""
    detail: str = ""
    """The system's or Borg's own words, untranslated."""
    needed: int = 0
    """How many more bytes of space it would take, if that is known."""


def is_denial(detail: str) -> bool:
    """Whether these words of the system say that this account lacks the permission."""
    return detail == os.strerror(errno.EACCES)


class HaypileError(Exception):
    """An expected failure. Any other exception is a bug."""

    def __init__(
        self,
        reason: Reason,
        path: bytes = b"",
        subject: str = "",
        detail: str = "",
        needed: int = 0,
    ):
        super().__init__(reason, path, subject, detail, needed)
        self.reason = reason
        self.problem = Problem(reason, path, subject, detail, needed)

    @classmethod
    def of(cls, problem: Problem) -> "HaypileError":
        return cls(problem.reason, problem.path, problem.subject, problem.detail, problem.needed)


@contextmanager
def ignoring(*reasons: Reason) -> Iterator[None]:
    """Like `contextlib.suppress`, for a HaypileError with one of these reasons."""
    try:
        yield
    except HaypileError as error:
        if error.reason not in reasons:
            raise
