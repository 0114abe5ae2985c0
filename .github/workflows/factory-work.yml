# Written by `factory init`; the same command with `--force` writes it anew.
# Plans, develops and reviews. Only this workflow gets the keys of models and registries.
# Add no step that saves a cache: agent code runs here, and every branch would restore its files.
name: Factory work
run-name: |-
  Factory work: ${{ inputs.job }}

on:
  workflow_dispatch:
    inputs:
      job:
        description: Set by the factory. To start a goal, run the workflow "Factory" instead.
        required: true

permissions: {}

jobs:
  work:
    name: Factory work
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 360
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
      - uses: ./actions/work # zizmor: ignore[self-repository] not every runner knows `$/`
        with:
          app-id: ${{ secrets.FACTORY_APP_ID }}
          app-private-key: ${{ secrets.FACTORY_APP_PRIVATE_KEY }}
          langsmith-api-key: ${{ secrets.LANGSMITH_API_KEY }}
          langsmith-endpoint: ${{ vars.LANGSMITH_ENDPOINT }}
          langsmith-project: ${{ vars.LANGSMITH_PROJECT }}
          otlp-endpoint: ${{ vars.OTEL_EXPORTER_OTLP_ENDPOINT }}
          otlp-headers: ${{ secrets.OTEL_EXPORTER_OTLP_HEADERS }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          anthropic-base-url: ${{ vars.ANTHROPIC_BASE_URL }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          openai-base-url: ${{ vars.OPENAI_BASE_URL }}
          trace-prompts: ${{ vars.FACTORY_TRACE_PROMPTS }}
          job: ${{ inputs.job }}
          minutes: 350
        env:
          ANTHROPIC_WORKSPACE_ID: ${{ vars.ANTHROPIC_WORKSPACE_ID }}
          ANTHROPIC_FEDERATION_RULE_ID: ${{ vars.ANTHROPIC_FEDERATION_RULE_ID }}
          ANTHROPIC_ORGANIZATION_ID: ${{ vars.ANTHROPIC_ORGANIZATION_ID }}
          ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ vars.ANTHROPIC_SERVICE_ACCOUNT_ID }}

  # No event tells of a lost runner, and the schedule may be hours away. This job has no model key.
  second-tick:
    name: Factory tick
    needs: work
    if: always() && (needs.work.result == 'failure' || needs.work.result == 'cancelled')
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
