"""What a backup that is due waits for. Waiting is quiet: no run starts, and none fails.

- A share waits for the network, and any destination waits until it is there.
- Mains power and an unmetered network are waited for only if the plan asks. A drive uses no
  network, and so never waits for one.
- Just after logging in, the keyring gets time to start.
"""

from app.errors import Problem, Reason
from app.model.plan import Destination
from app.model.schedule import Schedule, Surroundings


def obstacle(schedule: Schedule, destination: Destination, around: Surroundings) -> Problem | None:
    drive = destination.drive
    obstacles = {
        Reason.OFFLINE: around.remote and around.offline,
        Reason.DESTINATION_ABSENT: not around.present,
        Reason.ON_BATTERY: schedule.needs_mains and around.on_battery,
        Reason.METERED_NETWORK: schedule.needs_unmetered and around.metered and drive is None,
        Reason.KEYRING_NOT_STARTED: around.keyring_starting,
    }
    reason = next((reason for reason, applies in obstacles.items() if applies), None)
    return Problem(reason, destination.folder, drive.label if drive else "") if reason else None
