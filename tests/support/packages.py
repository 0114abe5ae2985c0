"""The smallest packages that real package managers install."""

import hashlib
import io
import json
import subprocess
import tarfile
import zipfile

WHEEL_NAME = "greet-1-py3-none-any.whl"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>demo</groupId><artifactId>{name}</artifactId><version>1</version>
  <packaging>pom</packaging>{more}
</project>"""


def tarball_of(manifest):
    content, packed = json.dumps(manifest).encode(), io.BytesIO()
    entry = tarfile.TarInfo("package/package.json")
    entry.size = len(content)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def greet_wheel():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr("greet.py", "def main(): print('hello')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"greet-1.dist-info/{name}", text)
    return packed.getvalue()


def deb_repository(folder, dpkg_deb):
    """The files of a repository with the package `greet`, by name."""
    control = "Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n"
    for name, text in {"DEBIAN/control": control, "usr/bin/greet": "#!/bin/sh\necho hello"}.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    subprocess.run([dpkg_deb, "--build", folder, folder.with_suffix(".deb")], check=True)
    deb = folder.with_suffix(".deb").read_bytes()
    where = f"Filename: greet.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    return {"greet.deb": deb, "Packages": (control + where).encode()}
