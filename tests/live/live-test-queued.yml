name: Live test without a runner

on: workflow_dispatch

permissions: {}

jobs:
  wait:
    name: Live test without a runner
    runs-on: [self-hosted, live-test-no-such-runner]
    timeout-minutes: 1
    steps:
      - run: "true"
