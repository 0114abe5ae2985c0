"""Every kind of job. Once one is added here, mypy names each `match` that lacks it."""

from typing import Annotated, Literal

from pydantic import Field

from bot.core.model.jobs.accept import AcceptSpec
from bot.core.model.jobs.audit import AuditSpec
from bot.core.model.jobs.confirm import ConfirmSpec
from bot.core.model.jobs.consult import ConsultSpec
from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.jobs.learn import LearnSpec
from bot.core.model.jobs.listen import ListenSpec
from bot.core.model.jobs.plan import PlanSpec
from bot.core.model.jobs.prove import ProveSpec
from bot.core.model.jobs.replay import ReplaySpec
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.jobs.summarise import SummarySpec
from bot.core.model.jobs.sync import SyncSpec

# In the order in which they get a runner: what is nearest to landing comes first.
JobName = Literal[
    "listen",
    "confirm",
    "replay",
    "review",
    "audit",
    "consult",
    "prove",
    "plan",
    "sync",
    "learn",
    "accept",
    "develop",
    "summarise",
]

Spec = Annotated[
    PlanSpec
    | ProveSpec
    | DevelopSpec
    | ReplaySpec
    | ReviewSpec
    | ConsultSpec
    | AuditSpec
    | ConfirmSpec
    | SyncSpec
    | SummarySpec
    | ListenSpec
    | LearnSpec
    | AcceptSpec,
    Field(discriminator="kind"),
]
