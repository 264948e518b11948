#!/usr/bin/env bash
# Checks the format and the lints of all C++, Python and shell code. It changes nothing.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_packages clang-format clang-tidy git shellcheck
with_python
configure

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

step clang-format
sources '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror

step shellcheck
sources '*.sh' .ci/run packaging/debian | xargs -0 shellcheck

step ruff
.venv/bin/ruff check
.venv/bin/ruff format --check

step mypy
sources '*.py' '*.pyi' ':!tests' | xargs -0 -r .venv/bin/mypy

step clang-tidy
sources '*.cpp' | xargs -0 dirname | sort -u | while read -r folder; do
  sources ":(glob)$folder/*.cpp" | xargs -0 -n 10 echo
done | xargs -L 1 -P "$JOBS" scripts/tidy.sh
