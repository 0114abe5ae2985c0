"""Read the logs of checks and of GitHub Actions jobs."""

import re
from collections import Counter

from bot.scan.secrets import redacted

LIMIT = 6_000
MAX_STEPS = 3  # a step that may fail, or that always runs, has errors of its own

_ERROR = "##[error]"
_COMMAND = "##[group]Run "
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes")
_DECORATION = re.compile(
    r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-?]*[ -/]*[@-~]", re.MULTILINE
)
_PROGRESS = re.compile(
    r"""
      (?:\S+\ )?[.sxXFE]+\ +\[\ *\d+%\]$ | [.sxXFE]+$ | \S+\.py\ [.sxXFE]+$  # pytest's dots
    | \S+\ PASSED\b | \[gw\d+\]\ \[\ *\d+%\]\ PASSED\b
    | (?:ok|PASS|PASSED|---\ PASS:|===\ (?:RUN|PAUSE|CONT)|[✓✔√]|\#\ Subtest:)(?:\s|$)
    | .*\ \.\.\.\ ok$
    | (?:collecting|collected|[Rr]unning\ \d+\ tests?|Ran\ \d+\ tests?|\d+\ workers?\ \[)
    | (?:\#|\N{INFORMATION SOURCE})\ (?:tests|suites|pass)\ \d+$ | 1\.\.\d+$
    | (?:Compiling|Downloading|Downloaded|go:\ downloading)\s
    | \d+%\ *[|\[]
    """,
    re.VERBOSE,
)
_INCIDENTAL = re.compile(
    r"""
      (?<![^\s(])(?:\d+[hm])*\d+(?:\.\d+)?\ ?(?:[nµm]?s|secs?|seconds?|m|min)\b
    | \(\d+:\d\d:\d\d\) | duration_ms:?\ [\d.]+ | Start\ at\ +[\d:]+ | ,\ estimated\b
    | (?<!\d)\d+\ (?:passed|passing|total|source\ files?)\b(?:\ \(\d+\))?
    | (?<=^not\ ok\ )\d+ | \[\ *\d+%\] | \[gw\d+\]
    | \b0x[0-9a-fA-F]{6,} | (?:localhost|127\.0\.0\.1):\d+
    | (?:/tmp|/var/folders/[^/\s]+/[^/\s]+/T)/[\w.-]+(?:/pytest-\d+(?:/popen-gw\d+)?)?
    | \bfactory-work-[\w.-]+  # wherever TMPDIR points
    """,
    re.VERBOSE,
)
_OUTAGE = re.compile(
    r"""
      Service\ Unavailable | Bad\ Gateway | Gateway\ Time-?out | Too\ Many\ Requests
    | \b(?:registry|service|server|mirror)\ (?:is\ )?(?:unavailable|unreachable|down)\b
    | rate\ limit\ exceeded | ECONNRESET | EAI_AGAIN | ETIMEDOUT | Could\ not\ resolve\ host
    | Temporary\ failure\ in\ name\ resolution | TLS\ handshake\ timeout
    | lost\ communication\ with\ the\ server | runner\ has\ received\ a\ shutdown\ signal
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FILLER = re.compile(r"^[=_-]+|(?<=\s)[=_-]++$|\(\)|[\s,;|]+")
# The mark that `excerpt` leaves, with the two lines that it cut through.
_CUT = re.compile(r"^.*\n\[… [\d,]+ characters left out …\]\n.*", re.MULTILINE)


def excerpt(log: str, limit: int = LIMIT) -> str:
    """The useful part of a log: its start, and more of its end, where tools sum up."""
    log = redacted(log).strip()
    if len(log) <= limit:
        return log
    start, end = log[: limit // 4], log[-(limit * 3 // 4) :]
    return f"{start}\n[… {len(log) - len(start) - len(end):,} characters left out …]\n{end}"


def useful_part(ci_log: str) -> str:
    """Of an Actions job's log, the failing step's command and its output up to the error."""
    steps = _steps(redacted(_plain(ci_log)))
    work = [step for step in steps if not step[0].startswith(_CLEAN_UP)]
    failed = _failed(work) or _failed(steps)
    shown = failed[-MAX_STEPS:] if failed else work[-1:]
    return "\n\n".join(_step_excerpt(step, LIMIT // len(shown)) for step in shown)


def same_failure(one: str, other: str) -> bool:
    """Whether two logs of one command differ only in what changes from run to run."""
    return _substance(one) == _substance(other)


def without_incidentals(log: str) -> str:
    """Without the durations, ports and the like that differ from run to run."""
    return _INCIDENTAL.sub("", log)


def sounds_like_an_outage(log: str) -> bool:
    """A test can print the same words, so this alone never spares the first agent run."""
    return _OUTAGE.search(log) is not None


def _plain(log: str) -> str:
    return _DECORATION.sub("", log.replace("\r\n", "\n"))


def _steps(log: str) -> list[list[str]]:
    steps: list[list[str]] = []
    for line in log.splitlines():
        if not steps or line.startswith((_COMMAND, *_CLEAN_UP)):
            steps.append([])
        steps[-1].append(line)
    return steps


def _failed(steps: list[list[str]]) -> list[list[str]]:
    return [step for step in steps if any(line.startswith(_ERROR) for line in step)]


def _step_excerpt(step: list[str], limit: int) -> str:
    command, output = "", step
    if step[0].startswith(_COMMAND) and "##[endgroup]" in step:
        end = step.index("##[endgroup]")
        command, output = excerpt(_command(step[:end]), limit // 6), step[end:]
    lines = [
        line.removeprefix("##[group]")
        for line in output
        if not line.startswith(("##[endgroup]", "##[debug]"))
    ]
    room = limit - len(command)
    if sum(len(line) + 1 for line in lines) > room:  # passes must not crowd out the failure
        lines = [line for line in lines if not _PROGRESS.match(line.strip())]
    return "\n".join([command, excerpt("\n".join(lines), room)]).strip()


def _command(header: list[str]) -> str:
    """A step opens with its first line, then its whole script, then its settings."""
    script = []
    for line in header[1:]:
        if line.startswith(("shell: ", "with:", "env:")):
            break
        script.append(line)
    return "Run " + ("\n".join(script) or header[0].removeprefix(_COMMAND))


def _substance(log: str) -> Counter[str]:
    """Count the lines that tell of the failure. Order is ignored, as tests may run in parallel."""
    lines = (line.strip() for line in _CUT.sub("", _plain(log)).splitlines())
    telling = (_INCIDENTAL.sub("", line) for line in lines if not _PROGRESS.match(line))
    return Counter(filter(None, (_FILLER.sub("", line) for line in telling)))
