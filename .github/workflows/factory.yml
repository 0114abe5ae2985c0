# Written by `factory init`; the same command with `--force` writes it anew.
# Wakes the factory, or starts a goal by hand. Every trigger here runs the default branch's file.
name: Factory
run-name: >-
  Factory: ${{ github.event.issue && format('#{0} ({1} {2})', github.event.issue.number, github.event_name, github.event.action)
  || github.event.workflow_run && format('CI ended on {0}', github.event.workflow_run.head_branch)
  || (github.event.check_suite || github.event.context) && 'a check reported'
  || (inputs.goal || inputs.issue || inputs.prd) && 'start a goal'
  || 'tick' }}

on: # zizmor: ignore[dangerous-triggers] they only wake it: no branch's code runs, no event text is used
  issues:
    types: [labeled, unlabeled, edited, closed, reopened]
  issue_comment:
    types: [created]
  status:
  check_suite:
    types: [completed]
  workflow_run:
    workflows:
      - CI
    types: [completed]
  workflow_dispatch:
    inputs:
      goal:
        description: What to build. Leave every field empty to just wake the factory.
      issue:
        description: Or the number of an issue that says what to build
      prd:
        description: The path of your own plan, such as prd.json
      context:
        description: Paths for the planner to read, separated by commas
      max_stories:
        description: The most stories to cut the goal into (1 to 10)

permissions: {}

jobs:
  tick:
    name: Factory tick
    # Anything else, and whatever the factory did itself, starts no runner. A status lists up to ten
    # branches that hold its commit, and counts only if that is the tip of one of the factory's.
    if: >-
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && (
        github.event_name == 'workflow_dispatch'
        || github.event.workflow_run.head_repository.full_name == github.repository && (
          startsWith(github.event.workflow_run.head_branch, 'factory/')
          || github.event.workflow_run.head_branch == github.event.repository.default_branch
          && contains(github.event.workflow_run.head_commit.message, ' of goal #')
        )
        || startsWith(github.event.check_suite.head_branch, 'factory/')
        || github.event_name == 'status' && github.event.state != 'pending' && github.event.context != 'factory/qa' && (
          startsWith(github.event.branches[0].name, 'factory/') && github.event.branches[0].commit.sha == github.event.sha
          || startsWith(github.event.branches[1].name, 'factory/') && github.event.branches[1].commit.sha == github.event.sha
          || startsWith(github.event.branches[2].name, 'factory/') && github.event.branches[2].commit.sha == github.event.sha
          || startsWith(github.event.branches[3].name, 'factory/') && github.event.branches[3].commit.sha == github.event.sha
          || startsWith(github.event.branches[4].name, 'factory/') && github.event.branches[4].commit.sha == github.event.sha
          || startsWith(github.event.branches[5].name, 'factory/') && github.event.branches[5].commit.sha == github.event.sha
          || startsWith(github.event.branches[6].name, 'factory/') && github.event.branches[6].commit.sha == github.event.sha
          || startsWith(github.event.branches[7].name, 'factory/') && github.event.branches[7].commit.sha == github.event.sha
          || startsWith(github.event.branches[8].name, 'factory/') && github.event.branches[8].commit.sha == github.event.sha
          || startsWith(github.event.branches[9].name, 'factory/') && github.event.branches[9].commit.sha == github.event.sha
        )
        || (
          github.event.sender.type != 'Bot'
          || startsWith(github.event.comment.body, '/factory')
          || github.event.label.name == 'factory:go' && !contains(github.event.issue.body, '<!-- factory:')
          || github.event.label && !startsWith(github.event.label.name, 'factory:')
        ) && (
          github.event.label.name == 'factory:go'
          || startsWith(github.event.comment.body, '/factory')
          || (!github.event.label || github.event.issue.state == 'open') && (
            contains(github.event.issue.labels.*.name, 'factory:go')
            || contains(github.event.issue.labels.*.name, 'factory:task')
            || github.event.issue.pull_request && contains(github.event.issue.body, '<!-- factory:')
          )
        )
      )
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: write
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - name: Fetch the factory from this repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          export GIT_DIR="$RUNNER_TEMP/source.git"
          login=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 -w0)
          git init --quiet --bare
          git -c "http.extraHeader=Authorization: Basic $login" \
            fetch --quiet --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "$GITHUB_SHA"
          git --work-tree . checkout --quiet FETCH_HEAD -- bot actions prompts requirements
      - uses: ./actions/tick # zizmor: ignore[self-repository] not every runner knows `$/`
        with:
          app-id: ${{ secrets.FACTORY_APP_ID }}
          app-private-key: ${{ secrets.FACTORY_APP_PRIVATE_KEY }}
          langsmith-api-key: ${{ secrets.LANGSMITH_API_KEY }}
          langsmith-endpoint: ${{ vars.LANGSMITH_ENDPOINT }}
          langsmith-project: ${{ vars.LANGSMITH_PROJECT }}
          otlp-endpoint: ${{ vars.OTEL_EXPORTER_OTLP_ENDPOINT }}
          otlp-headers: ${{ secrets.OTEL_EXPORTER_OTLP_HEADERS }}

  # No event tells of a tick that failed, and the schedule may be hours away.
  second-tick:
    name: Factory tick
    needs: tick
    if: failure()
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: write
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - name: Fetch the factory from this repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          export GIT_DIR="$RUNNER_TEMP/source.git"
          login=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 -w0)
          git init --quiet --bare
          git -c "http.extraHeader=Authorization: Basic $login" \
            fetch --quiet --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "$GITHUB_SHA"
          git --work-tree . checkout --quiet FETCH_HEAD -- bot actions prompts requirements
      - uses: ./actions/tick # zizmor: ignore[self-repository] not every runner knows `$/`
        with:
          app-id: ${{ secrets.FACTORY_APP_ID }}
          app-private-key: ${{ secrets.FACTORY_APP_PRIVATE_KEY }}
          langsmith-api-key: ${{ secrets.LANGSMITH_API_KEY }}
          langsmith-endpoint: ${{ vars.LANGSMITH_ENDPOINT }}
          langsmith-project: ${{ vars.LANGSMITH_PROJECT }}
          otlp-endpoint: ${{ vars.OTEL_EXPORTER_OTLP_ENDPOINT }}
          otlp-headers: ${{ secrets.OTEL_EXPORTER_OTLP_HEADERS }}
