"""The demo's dev agent, run by `engine: command`: it writes the scripted files of its task."""

import os
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path

FILES = tomllib.loads(Path(__file__).with_name("files.toml").read_text())
SECONDS_AT_WORK = 1  # long enough to be seen on the screen


def write(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def main() -> None:
    written: dict[str, str] = {}
    for attempt, files in FILES["work"][os.environ["FACTORY_TASK"]].items():
        if int(attempt) <= int(os.environ["FACTORY_ATTEMPT"]):
            written |= files
    time.sleep(SECONDS_AT_WORK)
    write(written, Path.cwd())
    print(f"Wrote the scripted {', '.join(written)}.")


if __name__ == "__main__":
    main()
