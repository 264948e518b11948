#!/usr/bin/env bash
# test.sh [PYTEST_ARGUMENT...] builds everything and runs the C++ tests, then the end-to-end tests.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

with_python
scripts/build.sh all

step "C++ tests"
run_cpp_tests --no-label-summary

step "End-to-end tests"
TAPEWARP=$(realpath "$BUILD_DIR/tapewarp") .venv/bin/pytest "$@"
