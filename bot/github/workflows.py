"""The factory's workflows: their names, what wakes them and what their tokens may do."""

WAKE = "factory.yml"
RELAY = "factory-relay.yml"
WORK = "factory-work.yml"
WATCHDOG = "factory-watchdog.yml"
ALL = (WAKE, RELAY, WORK, WATCHDOG)
JOB_NAMES = (
    "Factory tick",
    "Factory work",
    "Factory relay",
)  # as they show among a commit's checks
FOLDER = ".github/workflows"
ACTIONS_APP_ID = 15368  # GitHub Actions itself, as rules and policies name it

# Repository secrets. The environment variables that carry them have the same names.
MODEL_KEY = "ANTHROPIC_API_KEY"
OPENAI_KEY = "OPENAI_API_KEY"
APP_ID = "FACTORY_APP_ID"
APP_PRIVATE_KEY = "FACTORY_APP_PRIVATE_KEY"

# For a local run, which has no relay. `synchronize` stands for its `push` to a factory branch.
WAKE_ON = {
    "issues": ["labeled", "unlabeled", "edited", "closed", "reopened"],
    "pull_request_review": ["submitted", "dismissed"],
    "issue_comment": ["created"],
    "pull_request": [
        "closed",
        "reopened",
        "ready_for_review",
        "dequeued",
        "labeled",
        "unlabeled",
        "synchronize",
    ],
    "status": [],
    "check_suite": ["completed"],
}

PERMISSIONS = {
    "actions": "write",  # to dispatch jobs, and see whether their runs are alive
    "checks": "read",  # the repository's own CI
    "contents": "write",  # the ledger, task branches and merges
    "issues": "write",
    "pull-requests": "write",
    "statuses": "write",  # QA's verdict
}
