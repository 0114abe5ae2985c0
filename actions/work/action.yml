name: Factory work
description: Plan, develop or review, for as long as there are jobs and time.

inputs:
  job:
    description: The job that this run was dispatched for.
    required: true
  minutes:
    description: How long to work. Keep it a little under the workflow job's time-out.
    required: true
  anthropic-api-key:
    description: The model key. Agents get a token for the gateway instead.
  anthropic-base-url:
    description: Another endpoint for the model.
  openai-api-key:
    description: For Codex and OpenAI's models, which are installed only when it is given.
  openai-base-url:
    description: Another endpoint for those.
  extras:
    description: The libraries to install for clouds, of bedrock, foundry and vertex.
  github-token:
    description: Used when there are no App credentials.
    default: ${{ github.token }}
  app-id:
    description: The id of the GitHub App to act as.
  app-private-key:
    description: That App's private key.
  langsmith-api-key:
    description: Sends traces to LangSmith.
  langsmith-endpoint:
    description: Another region or installation of LangSmith.
  langsmith-project:
    description: The LangSmith project.
  otlp-endpoint:
    description: Sends traces to this OTLP/HTTP collector instead.
  otlp-headers:
    description: The headers that it needs.
  trace-prompts:
    description: With 1, traces include the prompts.

runs:
  using: composite
  steps:
    - name: Install the factory
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
        OPENAI: ${{ inputs.openai-api-key && 'yes' || '' }}
        OTEL: ${{ (inputs.langsmith-api-key || inputs.otlp-endpoint) && 'yes' || '' }}
      run: |
        read -ra extras <<<"$EXTRAS"
        bash "$GITHUB_ACTION_PATH/../install.sh" browser claude ${OPENAI:+codex openai} ${OTEL:+otel} "${extras[@]}"
    - name: Work
      shell: bash
      env:
        JOB: ${{ inputs.job }}
        MINUTES: ${{ inputs.minutes }}
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        ANTHROPIC_BASE_URL: ${{ inputs.anthropic-base-url }}
        OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        OPENAI_BASE_URL: ${{ inputs.openai-base-url }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        FACTORY_APP_ID: ${{ inputs.app-id }}
        FACTORY_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
        LANGSMITH_API_KEY: ${{ inputs.langsmith-api-key }}
        LANGSMITH_ENDPOINT: ${{ inputs.langsmith-endpoint }}
        LANGSMITH_PROJECT: ${{ inputs.langsmith-project }}
        OTEL_EXPORTER_OTLP_ENDPOINT: ${{ inputs.otlp-endpoint }}
        OTEL_EXPORTER_OTLP_HEADERS: ${{ inputs.otlp-headers }}
        FACTORY_TRACE_PROMPTS: ${{ inputs.trace-prompts }}
      # With exec, the signal of a cancelled run reaches the factory, which then ends its agents.
      run: exec "$RUNNER_TEMP/factory/bin/python" -I -m bot work --job "$JOB" --minutes "$MINUTES"
