"""Makes docs/report.png, the README's picture of the demo's report. It needs Chromium."""

import os
import shutil
import sys
from pathlib import Path

from tests.benchmarks.scratch import scratch
from tests.support.chromium import chromium, fit
from tests.support.cli import factory

PICTURE = Path(__file__).parents[1] / "docs/report.png"
WIDTH = 1080


def main():
    with scratch() as folder:
        ended = factory("demo", env={"TMPDIR": str(folder)})
        if ended.returncode:
            sys.exit(ended.stdout + ended.stderr)
        [project] = folder.glob("factory-demo-*")
        [report] = project.glob(".git/factory/runs/*/report.html")
        # The picture names no path of the machine that made it.
        page = report.read_text().replace(sys.executable, "python")
        report.write_text(page.replace(os.path.realpath(project), "fairshare"))
        with chromium(shutil.which, folder / "profile") as browser:
            browser.get(report.as_uri())
            fit(browser, WIDTH, 800)
            fit(browser, WIDTH, browser.find_element("id", "tasks").rect["y"] - 8)
            browser.save_screenshot(str(PICTURE))


if __name__ == "__main__":
    main()
