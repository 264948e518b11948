#!/usr/bin/env bash
# package.sh [wheel] [deb] leaves a wheel that includes its libraries, a .deb, or both in build/packages.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

build=$(realpath -m "$BUILD_DIR")
results=$build/packages

wheel() {
  step "The wheel"
  install_packages ca-certificates
  local tools=$build/wheel-tools plain=$build/plain-wheel
  "${PYTHON:-python3}" -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check auditwheel patchelf
  rm -rf "$plain"
  "$tools/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$plain" \
    --config-settings cmake.define.TAPEWARP_ALL_CARDS=ON .
  PATH=$tools/bin:$PATH auditwheel repair --wheel-dir "$results" "$plain"/*.whl
}

deb() {
  step "The .deb"
  install_packages dpkg-dev file
  # In a folder of its own, so that the ordinary build stays quick.
  BUILD_DIR=$build/deb CMAKE_ARGS="-DTAPEWARP_ALL_CARDS=ON ${CMAKE_ARGS:-}" scripts/build.sh tapewarp tapewarp_shared
  cpack --config "$build/deb/CPackConfig.cmake" -B "$results"
  rm -r "$results/_CPack_Packages"
}

(($#)) || set -- wheel deb
for kind in "$@"; do
  [[ $kind == wheel || $kind == deb ]] || { echo "usage: $0 [wheel] [deb]" >&2 && exit 2; }
done
configure
for kind in "$@"; do "$kind"; done
ls -sh "$results"
