name: Factory tick
description: Look at the repository and do what is due. Calls no model and runs no repository code.

inputs:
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

runs:
  using: composite
  steps:
    - name: Install the factory
      shell: bash
      env:
        OTEL: ${{ (inputs.langsmith-api-key || inputs.otlp-endpoint) && 'yes' || '' }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh" base ${OTEL:+otel}
    - name: Tick
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        FACTORY_APP_ID: ${{ inputs.app-id }}
        FACTORY_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
        LANGSMITH_API_KEY: ${{ inputs.langsmith-api-key }}
        LANGSMITH_ENDPOINT: ${{ inputs.langsmith-endpoint }}
        LANGSMITH_PROJECT: ${{ inputs.langsmith-project }}
        OTEL_EXPORTER_OTLP_ENDPOINT: ${{ inputs.otlp-endpoint }}
        OTEL_EXPORTER_OTLP_HEADERS: ${{ inputs.otlp-headers }}
      run: exec "$RUNNER_TEMP/factory/bin/python" -I -m bot tick
