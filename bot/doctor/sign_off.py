"""Signs that the repository wants `Signed-off-by` on its commits."""

import re
from collections.abc import Iterator

from bot.config import CONFIG_PATH
from bot.doctor import rules
from bot.doctor.inspected_repo import InspectedRepo, find
from bot.doctor.report import Note, passed, warning

DCO_SETTINGS = ".github/dco.yml"
_DCO = re.compile(r"(?<![a-z])(dco|sign(ed)?-?off)(?![a-z])", re.IGNORECASE)


def wanted(inspected: InspectedRepo) -> Iterator[Note]:
    if inspected.config.sign_off:
        yield passed("The factory signs its commits off.")
    elif sign := next(_signs(inspected), None):
        yield warning(
            f"The factory does not sign its commits off, but {sign} suggests that it must.",
            f"Add `sign_off: true` to {CONFIG_PATH}.",
        )
    else:
        yield passed("Nothing that can be seen asks for `Signed-off-by`.")


def _signs(inspected: InspectedRepo) -> Iterator[str]:
    if inspected.repository.web_commit_signoff_required:
        yield "the setting “Require contributors to sign off on web-based commits”"
    for name, file in inspected.their_workflows.items():
        actions = (action for job in file.jobs.values() for action in job.actions)
        if any(map(_DCO.search, (name, file.name or "", *file.jobs, *actions))):
            yield f"the workflow {name}"
    if find(inspected.client, f"/contents/{DCO_SETTINGS}"):
        yield DCO_SETTINGS
    for check in rules.required_checks(rules.of_rulesets(inspected, inspected.branch)):
        if _DCO.search(check.context):
            yield f"the required check {check.context}"
