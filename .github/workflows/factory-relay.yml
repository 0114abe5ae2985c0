# Written by `factory init`; the same command with `--force` writes it anew.
# These events run a branch's or a pull request's own copy of this file, so it holds no secret and
# only wakes factory.yml on the default branch.
name: Factory relay
run-name: |-
  Factory relay: ${{ github.event_name }} on ${{ github.event.pull_request.head.ref || github.ref_name }}

on:
  # Not `opened` or `synchronize`: when GITHUB_TOKEN causes those, the run waits for an approval.
  pull_request:
    types: [closed, reopened, ready_for_review, dequeued, labeled, unlabeled]
  pull_request_review:
    types: [submitted, dismissed]
  push:
    branches:
      - factory/**

permissions: {}

jobs:
  relay:
    name: Factory relay
    # A merge queue, a reviewer or a labeller may be a bot too, but not the pull request's author.
    if: >-
      (
        github.event.sender.type != 'Bot'
        || github.event.pull_request && github.event.sender.login != github.event.pull_request.user.login
      ) && (
        github.event_name == 'push'
        || github.event.pull_request.head.repo.full_name == github.repository
        && startsWith(github.event.pull_request.head.ref, 'factory/')
        && (!github.event.label || github.event.pull_request.state == 'open')
      )
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: write
    steps:
      - name: Dispatch factory.yml
        env:
          GITHUB_TOKEN: ${{ github.token }}
          BRANCH: ${{ toJSON(github.event.repository.default_branch) }}
        run: |
          curl --silent --show-error --fail-with-body --max-time 30 --retry 3 \
            --header "Authorization: Bearer $GITHUB_TOKEN" \
            --header "Content-Type: application/json" --data "{\"ref\": $BRANCH}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/factory.yml/dispatches"
