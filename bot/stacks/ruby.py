"""Bundler."""

import re

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack
from bot.stacks.versions import Runtime, major_minor

_RUBY = Runtime(
    ("ruby",),
    (".ruby-version",),
    ("setup-ruby", "ruby-version"),
    ("3.4", "3.3", "4.0", "3.2", "3.1"),
    major_minor,
)
_LINTERS = {"rubocop": "rubocop", "standard": "standardrb"}  # by gem


def find(folder: Folder, ci: Ci) -> Stack:
    gems = folder.text("Gemfile", "Gemfile.lock", *folder.glob("*.gemspec"))
    bounds = re.search(r"""required_ruby_version *= *["'](>=[^"']+)""", gems)
    pin = re.search(r"""^ruby +["'](?:~> *)?([^"']+)""", gems, re.MULTILINE)
    version = _RUBY.choose(folder, ci, bounds[1] if bounds else "", pin[1] if pin else "")
    # Gems go to the home folder, so that a run on the host leaves the machine's Ruby alone.
    tools = ("bundle config set --global path ~/.gems",)
    frozen = "BUNDLE_FROZEN=true " if folder.has("Gemfile.lock") else ""
    checks = [
        f"bundle exec {program}"
        for gem, program in _LINTERS.items()
        if gem in gems and (ci.mentions(program) or (not ci.jobs and folder.has(f".{gem}.yml")))
    ]
    return Stack(
        "Bundler",
        f"ruby:{version}",
        tools=tools,
        setup=(f"bundle check || {frozen}bundle install",),
        checks=checks,
        tests=_tests(folder, ci, gems),
        caveats=_RUBY.caveats(folder, ci, version),
    )


def _tests(folder: Folder, ci: Ci, gems: str) -> list[str]:
    if any(command.line == "bundle exec rake" for command in ci.commands(folder)):
        return ["bundle exec rake"]
    if "rspec" in gems and folder.has_folder("spec"):
        return ["bundle exec rspec"]
    if folder.has("bin/rails") and folder.has_folder("test"):
        return ["bin/rails db:test:prepare test"]
    if folder.has("Rakefile") and folder.has_folder("test"):
        return ["bundle exec rake test"]
    return []
