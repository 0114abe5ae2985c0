# Written by `factory init`; the same command with `--force` writes it anew.
# The last resort, for when no event and no run wakes the factory: GitHub may start a scheduled run
# hours late. The factory switches this workflow on while there is work and off afterwards, so an
# idle repository costs no minutes.
name: Factory watchdog
run-name: Factory watchdog

on:
  schedule:
    - cron: 7,22,37,52 * * * *

permissions: {}

jobs:
  tick:
    name: Factory tick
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
