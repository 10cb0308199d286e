#!/usr/bin/env bash
# Gradescope runs this once, as root, to build its image.
set -euo pipefail
umask 022
source=$(cd "$(dirname "$0")" && pwd)
[ -f "$source/plan.pickle" ] || source=/autograder/source
root=$(dirname "$source")
chmod 700 "$source"

if ! python3 -m pip --version >/dev/null 2>&1 || ! ldconfig -p | grep libseccomp.so.2 >/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip libseccomp2
fi
if ! command -v uv >/dev/null; then
    python3 -m pip install --target "$root/uv" uv
    PATH="$root/uv/bin:$PATH"
fi

# uv fetches this Python if the image lacks it. Students' code could not read one in root's home.
export UV_PYTHON_INSTALL_DIR="$root/python"
uv venv --python "$(cat "$source/python-version")" "$root/env"
uv pip install --python "$root/env/bin/python" --compile-bytecode --no-cache \
    -r "$source/requirements.txt" "$source"/chainrule_kit-*.whl
PYTHONPATH="$source/engine" "$root/env/bin/python" -P -c "import autograder.gradescope.run, matplotlib.pyplot"
