# What the GitHub App asks for. `factory app create` sends these fields in its manifest, and
# tests/stories/test_app_permissions.py holds them to the calls that the code makes.
description: Turns a labelled issue into tested, reviewed, merged pull requests.
public: false

# There is no `workflows` here, so the App cannot change .github/workflows.
default_permissions:
  actions: write        # dispatch jobs, switch the watchdog, read runs
  checks: read          # the repository's own CI
  contents: write       # the ledger, task branches and merges
  issues: write         # sub-issues, their links, labels and comments
  metadata: read        # who has write access
  pull_requests: write  # open and review them
  statuses: write       # QA's verdict on a commit

# Only for an App with a webhook.
default_events:
  - check_suite
  - issues
  - issue_comment
  - issue_dependencies
  - pull_request
  - pull_request_review
  - push
  - status
  - sub_issues
  - workflow_run
