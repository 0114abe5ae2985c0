"""Put the cases through QA and acceptance: `python -m tests.evaluation [CASE...]`."""

import os
import sys
import tempfile
from pathlib import Path

from pydantic import ValidationError

from bot.agents.models import require_sdk
from bot.config import Config
from bot.errors import BadInput, FactoryError, NotSetUp
from bot.frozen import problems_in
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import require_room
from tests.evaluation import report
from tests.evaluation.case import load_cases
from tests.evaluation.trial import try_case

BUDGET_USD = 5  # for each case


def config_from(environ):
    model = environ.get("FACTORY_EVAL_MODEL")
    try:
        return Config(
            models={"qa": model, "pm": model} if model else {},
            sandbox=environ.get("FACTORY_EVAL_SANDBOX") or "docker",
            image=environ.get("FACTORY_EVAL_IMAGE") or None,
            budget_usd=environ.get("FACTORY_EVAL_BUDGET_USD") or BUDGET_USD,
        )
    except ValidationError as error:
        key, _, cause = problems_in(error)[0].partition(": ")
        raise BadInput(f"FACTORY_EVAL_{key.upper()}: {cause}.") from error


def require_set_up(config, environ):
    with Gateway(environ) as gateway:
        for model in (config.model_for("qa"), config.model_for("pm")):
            gateway.access(model.provider)
            require_sdk(model)
    try:
        require_room(config)
    except NotSetUp as error:
        raise NotSetUp(f"{error} Here, that is FACTORY_EVAL_SANDBOX=host.") from error


def main(names, environ):
    try:
        cases, config = load_cases(names), config_from(environ)
        require_set_up(config, environ)
    except FactoryError as error:
        print(error, file=sys.stderr)
        return 2

    results = Path(tempfile.mkdtemp(prefix="factory-eval-"))
    print(f"QA: {config.models.qa}. Acceptance: {config.models.pm}. Sandbox: {config.sandbox}.")
    print(f"The cases are model-labelled. Each stops at ${config.budget_usd:.2f}.")
    print(f"Results: {results}\n\n{report.HEADER}", flush=True)
    trials = []
    for case in cases:
        trials.append(try_case(case, config, environ, results / case.name))
        print(report.row(trials[-1]), flush=True)
    print("", *report.totals(trials), sep="\n")
    return 1 if report.errors(trials) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], os.environ))
