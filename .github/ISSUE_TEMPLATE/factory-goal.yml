# No `labels` here: a form applies them for anyone who fills it in, strangers too.
name: Factory goal
description: Something for the factory to plan and build.
body:
  - type: markdown
    attributes:
      value: Work starts when someone with write access adds the label `factory:go`.
  - type: textarea
    id: goal
    attributes:
      label: Goal
      description: What should exist when this is done, and how would you check it?
    validations:
      required: true
  - type: textarea
    id: context
    attributes:
      label: Context
      description: Files in this repository for the planner to read, one path a line.
      placeholder: docs/design.md
  - type: input
    id: max-stories
    attributes:
      label: Max stories
      description: The most stories to cut the goal into, from 1 to 10.
  - type: input
    id: plan-file
    attributes:
      label: Plan file
      description: The path of your own plan in this repository, to use instead of a generated one.
      placeholder: prd.json
