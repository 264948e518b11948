#!/usr/bin/env bash
# fuzz.sh [SECONDS [TARGET...]] fuzzes each target, or all, for 60 s under ASan and UBSan.
# Corpora stay in build-fuzz/corpus, and an input that fails is left in build-fuzz/.
BUILD_DIR=${BUILD_DIR:-build-fuzz}
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_packages clang libclang-rt-dev
CXX=clang++ CMAKE_ARGS="-DTAPEWARP_FUZZ=ON ${CMAKE_ARGS:-}" configure
cmake --build "$BUILD_DIR" -j "$JOBS" --target fuzz
python3 tests/fuzz/seeds.py "$BUILD_DIR/corpus"

program=$BUILD_DIR/tests/fuzz/fuzz
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <("$program")
status=0
for target in "${targets[@]}"; do
  step "$target"
  mkdir -p "$BUILD_DIR/corpus/$target"
  # zstd and xz may reserve a window of 2 GiB, which only their output touches.
  FUZZ_TARGET=$target "$program" -max_total_time="${1:-60}" -max_len=4096 -timeout=20 -verbosity=0 \
    -malloc_limit_mb=2050 -print_final_stats=1 -artifact_prefix="$BUILD_DIR/$target-" "$BUILD_DIR/corpus/$target" || status=1
done
exit $status
