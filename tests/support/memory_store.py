from contextlib import nullcontext

from bot.core.model.ledger import Ledger
from bot.github.store import Stored


class MemoryLedgerStore:
    """Behaves as the git store does, which tests/unit/github/test_store.py holds it to."""

    def __init__(self):
        self.history, self.summaries = [], {}

    def turn(self):
        return nullcontext()

    def load(self):
        if not self.history:
            return Stored(Ledger(), None)
        return Stored(Ledger.model_validate_json(self.history[-1]), str(len(self.history)))

    def save(self, ledger, finished, over, note):
        if int(over.revision or 0) != len(self.history):
            return None
        self.history.append(ledger.model_dump_json())
        self.summaries |= {it.status.number: it for it in finished}
        for gone in over.ledger.finished.keys() - ledger.finished.keys():
            del self.summaries[gone]
        return Stored(ledger, str(len(self.history)))

    def summary(self, stored, goal):
        return self.summaries[goal]
