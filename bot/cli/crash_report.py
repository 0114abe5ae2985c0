"""Reporting of exceptions that no command handles."""

import platform
import textwrap
import traceback
from tempfile import NamedTemporaryFile

from bot import __version__
from bot.scan.secrets import redacted

MAX_SUMMARY_LENGTH = 200


def report_crash(error: Exception) -> str:
    """Write the traceback of `error` to a private log file, and return the message for the user."""
    summary = textwrap.shorten(redacted(f"{type(error).__name__}: {error}"), MAX_SUMMARY_LENGTH)
    header = f"factory {__version__}, Python {platform.python_version()}, {platform.platform()}\n"
    try:
        with NamedTemporaryFile(
            "w", prefix="factory-crash-", suffix=".log", delete=False, errors="backslashreplace"
        ) as log:
            log.write(redacted(header + "".join(traceback.format_exception(error))))
    except OSError as write_error:
        return f"Unexpected error ({summary}). Its traceback cannot be saved: {write_error}"
    return f"Unexpected error ({summary}). Please report it with the traceback in {log.name}"
