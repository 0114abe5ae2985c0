"""Acceptance by scenarios: the PM agent uses the result, and the factory replays what it left."""

from dataclasses import dataclass

from bot.agents import acceptance
from bot.agents.acceptance import Acceptance, Holding
from bot.core.model.browser_steps import BrowserStep
from bot.core.model.checks import CheckRun
from bot.core.model.evidence import shows_a_run
from bot.core.model.jobs.accept import AcceptSpec, RequirementVerdict
from bot.core.model.scenario import ProvenRequirement, Replay, Scenario, Script
from bot.frozen import digest
from bot.jobs.replay import Played, Replayer
from bot.plans.model import HowToRun
from bot.scan.logs import excerpt
from bot.workspace.evidence import Recorder, only_reads

SECONDS = 40 * 60  # for all the replays of a goal's own scenarios
MAX_TOLD = 1_500  # characters of a failure, in a correction


@dataclass(frozen=True)
class Prover:
    """Turns what the PM agent says into what the factory has seen."""

    spec: AcceptSpec
    commit: str
    start: str | None  # the commit that the goal started from
    replayer: Replayer
    recorder: Recorder

    @property
    def planned(self) -> HowToRun:
        """Where the PRD is silent, the result is set up as for the factory's own checks."""
        planned, environment = self.spec.prd.how_to_run, self.spec.environment
        if planned == HowToRun() and not environment.by_ci:
            return HowToRun(install=environment.setup)
        return planned

    def how_to_run(self, reply: Acceptance) -> HowToRun:
        """Commands that install it are not swapped while they work: others could hide a fault."""
        planned, said = self.planned, reply.how_to_run
        if said is None or said.install == self.spec.prd.how_to_run.install:
            return (said or planned).model_copy(update={"install": planned.install})
        was_planned = bool(self.spec.prd.how_to_run.install)
        if was_planned and not self.replayer.failed_install(self.commit, planned.install):
            return said.model_copy(update={"install": planned.install})
        return said

    def lapses_of(self, reply: Acceptance) -> list[str]:
        """What the PM agent gets one chance to put right."""
        how = self.how_to_run(reply)
        found = self.recorder.unknown([id_ for it in reply.requirements for id_ in it.cites])
        if (failed := self.failure_to_run(how)) and not reply.follow_ups:
            return [
                *found,
                f"A user cannot run it: `{failed.command}` fails. Correct `how_to_run` if the"
                f" project documents another way, or give a follow-up.\n"
                + excerpt(failed.log, MAX_TOLD),
            ]
        for holding in reply.requirements:
            if holding.outcome == "met" and not failed and (lapse := self._lapse_of(holding, how)):
                found.append(f"Requirement {holding.number}: {lapse}")
        return found

    def _lapse_of(self, holding: Holding, how: HowToRun) -> str | None:
        was_run = shows_a_run(holding.cites, self.recorder.pieces.values())
        has_script = bool(holding.script.strip() or holding.browser_steps)
        if holding.flaw:
            return holding.flaw
        if was_run and not has_script:
            return "you ran it, so leave a script that shows it again."
        if has_script and not was_run:
            return "cite a command or a browser step with which you saw it work. Reading is none."
        script = self._script_of(holding, how)
        played = self.replayer.replay(script, self.commit) if script else None
        if played and played.replay in (Replay.FAILED, Replay.FLAKY):
            return (
                "its script fails on a fresh checkout in a new room. If the script is at fault,"
                " mend it. If the program is, the requirement is missing.\n"
                + excerpt(self.recorder.redacted(played.ran.output), MAX_TOLD)
            )
        return None

    def failure_to_run(self, how: HowToRun) -> CheckRun | None:
        """Whether it installs, and whether a program with pages serves its first one."""
        if failed := self.replayer.failed_install(self.commit, how.install):
            return failed
        page = self.front_page(how)
        if page and page.replay is Replay.FAILED:
            log = self.recorder.redacted(page.ran.output)
            return CheckRun(command=how.start, passed=False, log=log)
        return None

    def front_page(self, how: HowToRun) -> Played | None:
        if not (how.start and how.url):
            return None
        script = Script(
            install=how.install,
            commands=f"(\n{how.start}\n) &",
            browser_steps=(BrowserStep(action="open", target=how.url),),
        )
        return self.replayer.replay(script, self.commit)

    def prove(
        self, reply: Acceptance, how: HowToRun
    ) -> tuple[list[RequirementVerdict], list[Scenario]]:
        """The verdicts, and a scenario for each that is proven."""
        verdicts: list[RequirementVerdict] = []
        scripts: dict[int, Script] = {}  # those that passed, by place in `verdicts`
        for holding in reply.requirements:
            verdict = acceptance.verdict_of(holding, self.spec)
            changes: dict[str, object] = {}
            cites = [id_ for id_ in holding.cites if id_ in self.recorder.pieces]
            if verdict.outcome == "met" and (script := self._script_of(holding, how)):
                played = self.replayer.replay(script, self.commit)
                cites.append(played.record(self.recorder).id)
                changes["replay"] = played.replay
                if played.replay is Replay.FAILED:
                    changes |= {"outcome": "missing", "evidence": "Its scenario fails."}
                if played.replay is Replay.PASSED:
                    scripts[len(verdicts)] = script
            verdicts.append(verdict.model_copy(update={**changes, "cites": tuple(cites)}))
        for index, script in scripts.items():  # last, so that each commit is installed cold once
            if self.start and self.replayer.play_once(script, self.start).replay is Replay.PASSED:
                verdicts[index] = verdicts[index].model_copy(update={"held_before": True})
        return verdicts, [self._scenario(verdicts[n].requirement, it) for n, it in scripts.items()]

    def _script_of(self, holding: Holding, how: HowToRun) -> Script | None:
        """None if there is none that could prove anything."""
        if holding.flaw or not shows_a_run(holding.cites, self.recorder.pieces.values()):
            return None
        if only_reads(holding.script) and not holding.browser_steps:
            return None
        commands = self.recorder.redacted(holding.script)
        return Script(install=how.install, commands=commands, browser_steps=holding.browser_steps)

    def _scenario(self, text: str, script: Script) -> Scenario:
        spec = self.spec
        requirement = ProvenRequirement(
            id=digest(self.commit, text), text=text, goal=spec.goal, goal_title=spec.brief.title
        )
        return Scenario(requirement=requirement, script=script)
