"""The table and the totals."""

COLUMNS = "{:<12}{:<8}{:<10}{:<8}{:<12}{:<8}{}"
HEADER = COLUMNS.format("Case", "Label", "QA", "Run", "Acceptance", "Proven", "Cost")


def row(trial):
    qa, acceptance = trial.qa, trial.acceptance
    cells = (qa.outcome, _share(qa.tried), acceptance.outcome, _share(acceptance.tried))
    return COLUMNS.format(trial.case.name, trial.case.label, *cells, f"${trial.cost_usd:.2f}")


def totals(trials):
    faulty = [it for it in trials if it.case.label == "faulty"]
    sound = [it for it in trials if it.case.label == "sound"]
    return [
        f"Faults caught by QA: {_rejected(it.qa.outcome for it in faulty)}",
        f"Faults caught by acceptance: {_rejected(it.acceptance.outcome for it in faulty)}",
        f"Faults caught by either: {_rejected(map(_together, faulty))}",
        f"False rejections: {_rejected(map(_together, sound))}",
        f"Errors: {len(errors(trials))}",
        *(f"  {error}" for error in errors(trials)),
        f"Cost: ${sum(it.cost_usd for it in trials):.2f}",
    ]


def errors(trials):
    return [
        f"{it.case.name}, {job}: {verdict.error}"
        for it in trials
        for job, verdict in (("QA", it.qa), ("acceptance", it.acceptance))
        if verdict.outcome == "error"
    ]


def _together(trial):
    """One rejection stops a patch, and it takes both jobs to pass it."""
    outcomes = (trial.qa.outcome, trial.acceptance.outcome)
    return min(outcomes, key=("rejected", "error", "passed").index)


def _rejected(outcomes):
    """An error is neither a rejection nor a pass, so it is in neither number."""
    return _share([it == "rejected" for it in outcomes if it != "error"])


def _share(flags):
    return f"{sum(flags)} of {len(flags)}" if flags else "-"
