name: Live test

on:
  workflow_dispatch:
    inputs:
      issue:
        description: Where to post the findings
        required: true

permissions: {}

jobs:
  probe:
    name: Live test
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      issues: write
      pull-requests: write
      checks: read
      statuses: write
    steps:
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          ISSUE: ${{ inputs.issue }}
        run: |
          login=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 -w0)
          git init --quiet
          git config http.extraHeader "Authorization: Basic $login"
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          git fetch --quiet origin
          git checkout --quiet "$GITHUB_SHA"
          python3 probes.py
