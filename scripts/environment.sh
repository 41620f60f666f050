# Sourced by the other scripts, which set $root. It keeps .venv in step with the locked versions.

venv="$root/.venv"

fail() {
    echo "$1" >&2
    exit 1
}

find_python() {
    for name in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    fail "Harvestry needs Python 3.11 or later. Install it, or name it in the variable PYTHON."
}

make_bare_environment() {
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv --clear "$venv" ||
            fail "Python cannot make an environment. On Debian and Ubuntu, install python3-venv."
    fi
}

# $1 is the extras, in brackets, or nothing.
make_environment() {
    stamp="$venv/installed$1"
    wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    echo "Installing Harvestry and its libraries in $venv. This takes a minute." >&2
    make_bare_environment
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$root/constraints.txt" --editable "$root$1" >&2
    echo "$wanted" >"$stamp"
}
