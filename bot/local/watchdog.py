"""The local stand-in for the scheduled workflow: it wakes the factory when nothing else will."""

from datetime import datetime, timedelta

from bot.core.model.progress import GoalStatus
from bot.hub import Run
from bot.local.hub import LocalHub

FIRST_PAUSE = timedelta(seconds=1)
MAX_PAUSE = timedelta(seconds=30)
MAX_CRASHES = 3
MAX_IDLE_WAKES = 40  # about a quarter of an hour, which outlasts a claim


class Watchdog:
    def __init__(self, local: LocalHub) -> None:
        self._local = local
        self._wakes: list[Run] = []  # since the ledger last changed

    def saw_progress(self) -> None:
        self._wakes.clear()

    def wake_if_due(self, status: GoalStatus, now: datetime) -> None:
        """Call it only while no run is under way."""
        if self._wakes:
            pause = min(FIRST_PAUSE * 2 ** (len(self._wakes) - 1), MAX_PAUSE)
            waits = (status.wait, *(task.wait for task in status.tasks))
            first_end = min((wait.until for wait in waits if wait and wait.until), default=now)
            if now < max(first_end, self._wakes[-1].updated_at + pause):
                return
        self._wakes.append(self._local.wake())

    @property
    def trouble(self) -> str | None:
        """Why waking the factory again would be of no use."""
        crashes = [run for run in self._wakes if run.conclusion == "failure"]
        if len(crashes) >= MAX_CRASHES:
            return f"The factory crashes each time it wakes. See {self._local.log_of(crashes[-1])}"
        if len(self._wakes) >= MAX_IDLE_WAKES:
            return f"The factory has stopped moving. See the logs in {self._local.logs}"
        return None
