"""A cloud's problems, by what the user can do about them."""

from app.domain.errors import Reason

LOGIN_REASONS = (Reason.LOGIN_NEEDED, Reason.LOGIN_REFUSED, Reason.LOGIN_EXPIRED)
IDENTITY_REASONS = (Reason.CERTIFICATE_UNKNOWN, Reason.HOST_KEY_UNKNOWN, Reason.HOST_KEY_CHANGED)
SETTINGS_REASONS = (
    Reason.CERTIFICATE_INVALID,
    Reason.CLOUD_ADDRESS_INVALID,
    Reason.CLOUD_FAILING,
    Reason.CLOUD_PLACE_MISSING,
    Reason.DESTINATION_UNWRITABLE,
    Reason.RCLONE_REMOTE_UNKNOWN,
    Reason.SSH_KEY_UNUSABLE,
)
