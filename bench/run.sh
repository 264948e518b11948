#!/usr/bin/env bash
# Runs the workloads of docs/performance.md beside the peers, from a build or from dist/. See --help.
exec python3 -B "$(dirname "$0")/suite/main.py" "$@"
