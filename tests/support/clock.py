from datetime import UTC, datetime, timedelta


class VirtualClock:
    def __init__(self):
        self._now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def now(self):
        return self._now

    def sleep(self, duration):
        self._now += max(duration, timedelta(0))
