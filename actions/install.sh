#!/usr/bin/env bash
# Usage: install.sh LOCK...
# Installs the checkout that contains this script, and the named lock files of it, into
# $RUNNER_TEMP/factory. The runner's python3 only installs uv. The job's PATH is not changed.
set -euo pipefail

python_version=3.15
checkout=$(cd "$(dirname "$0")/.." && pwd)
venv=$RUNNER_TEMP/factory
tool_cache=${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}
bootstrap=$(mktemp -d "$RUNNER_TEMP/factory-bootstrap.XXXXXX")
trap 'rm -rf "$bootstrap"' EXIT
cd "$bootstrap" # so that no pip or uv settings of the repository apply

exit_with_error() {
  echo "::error::$1"
  exit 1
}

# Prints the bin directory of the newest complete Python in the runner's tool cache, if it has one.
find_cached_python() {
  local architecture=${RUNNER_ARCH:-X64}
  architecture=$(tr '[:upper:]' '[:lower:]' <<<"$architecture")
  { compgen -G "$tool_cache/Python/$python_version.*/$architecture.complete" || true; } |
    sort -V | tail -n 1 | sed 's/\.complete$/\/bin/'
}

# Unpacks the distribution's pip without root. The image of Kubernetes runners has no pip or venv.
download_pip() {
  local options=(-qq -o "Dir::State::lists=$PWD/apt" -o "Dir::Cache=$PWD/apt")
  mkdir -p apt/partial &&
    apt-get "${options[@]}" update &&
    apt-get "${options[@]}" download python3-pip-whl &&
    dpkg --extract python3-pip-whl*.deb pip
}

run_pip() {
  if python3 -m pip --version &>/dev/null; then
    python3 -m pip "$@"
  elif python3 -m venv pip-venv &>/dev/null; then
    pip-venv/bin/pip "$@"
  else
    download_pip && python3 "$(compgen -G 'pip/usr/share/python-wheels/pip-*.whl')/pip" "$@"
  fi
}

cached_python=$(find_cached_python)
PATH=$PATH${cached_python:+:$cached_python}

run_pip install --quiet --disable-pip-version-check --target uv --require-hashes -r "$checkout/requirements/uv.txt" ||
  exit_with_error "Cannot install uv with pip. The runner needs a python3, and access to a Python package index."

# uv searches PATH, and otherwise downloads a build that it verifies by hash.
UV_PYTHON_INSTALL_DIR=$tool_cache/app-factory-python uv/bin/uv venv --quiet --clear --no-project --python "$python_version" "$venv" ||
  exit_with_error "Cannot find or download Python $python_version. Put python$python_version on the runner's PATH, or set UV_PYTHON_INSTALL_MIRROR."

for lock; do
  uv/bin/uv pip install --quiet --python "$venv/bin/python" --require-hashes -r "$checkout/requirements/$lock.txt"
done

# Linked, not built: a build would download a backend that no lock file pins.
packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$checkout" >"$packages/app-factory.pth"
