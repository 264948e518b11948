#!/usr/bin/env bash
# Installs the last commit in each way, outside the checkout, and checks that each gives the program's results:
# the wheel, pip from Git, the .deb, and the C++ example by find_package and by FetchContent.
# It builds four times, and installs nothing on the system but the tools that the build needs.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install_packages git
repository=$PWD
commit=$(git rev-parse HEAD)
git clone --quiet "$repository" "$work/source"
git -C "$work/source" checkout --quiet "$commit"
cd "$work"
unset PYTHONPATH LD_LIBRARY_PATH
read -ra cmake_arguments <<<"${CMAKE_ARGS:-}"
export CMAKE_BUILD_PARALLEL_LEVEL=$JOBS

BUILD_DIR=build source/scripts/package.sh
cmake --install source/build/deb --prefix "$work/prefix" >/dev/null
mkdir packages
mv source/build/packages/* packages/
awk -f source/tests/embed/own_feed.awk >market.csv
cp source/examples/crossover.toml .
source/build/deb/tapewarp replay market.csv -c crossover.toml --out expected
(($(wc -l <expected/signals.csv) > 10))
source/build/deb/tapewarp replay market.csv -c crossover.toml --out expected-parquet --out-format parquet
source/.venv/bin/python -c 'from pyarrow import csv, parquet; parquet.write_table(csv.read_csv("market.csv"), "market.parquet")'
cp source/tests/installed.py .
# From here on, nothing can lean on the sources or on the build.
rm -rf source

# check_program PROGRAM CONFIG
check_program() {
  rm -rf out out-parquet
  "$1" replay market.csv -c "$2" --out out
  diff -r expected out
  "$1" replay market.parquet -c "$2" --out out-parquet --out-format parquet
  diff -r expected-parquet out-parquet
}

# check_python FOLDER REQUIREMENT...
check_python() {
  "${PYTHON:-python3}" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
  check_program "$1/bin/tapewarp" crossover.toml
  "$1/bin/python" -W error installed.py "$1/bin/tapewarp"
}

# check_example FOLDER CMAKE_ARGUMENT...
check_example() {
  cmake -S prefix/share/tapewarp/examples/cpp -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:2}" >/dev/null
  cmake --build "$1" >/dev/null
  "$1/own_feed" crossover.toml | cut -d ' ' -f 1-3 >printed
  awk -F , 'NR > 1 { print substr($1, 1, 19), $2, $4 }' expected/signals.csv | diff - printed
}

step "The wheel, in a new environment with the oldest pyarrow"
check_python by-wheel "$(echo packages/*.whl)" 'pyarrow==18.*'
mapfile -t binaries < <(find by-wheel -type f \( -path '*/tapewarp/_core*.so' -o -path '*.scripts/tapewarp' \))
((${#binaries[@]} == 2))
ldd "${binaries[@]}" >libraries
if grep '=>' libraries | grep -Ev 'tapewarp\.libs/|\slib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so'; then
  echo "The wheel lacks these libraries." >&2
  exit 1
fi

step "pip install from Git"
check_python by-git "git+file://$repository@$commit"

step "cmake --install"
check_program prefix/bin/tapewarp crossover.toml

step "The .deb"
apt-get install --simulate --quiet "$work"/packages/*.deb | grep '^Inst tapewarp '
dpkg-deb --extract packages/*.deb root
check_program root/usr/bin/tapewarp root/usr/share/tapewarp/examples/crossover.toml
grep '^ExecStart=/usr/bin/tapewarp ' root/usr/lib/systemd/system/tapewarp.service

step "The C++ example, with find_package"
check_example by-prefix -DCMAKE_PREFIX_PATH="$work/prefix"
check_example by-deb -DCMAKE_PREFIX_PATH="$work/root/usr"

step "The C++ example, with FetchContent"
fetch=(-DTAPEWARP_REPOSITORY="$repository" -DTAPEWARP_TAG="$commit" "${cmake_arguments[@]}")
cmake -S prefix/share/tapewarp/examples/cpp -B fetched -G Ninja "${fetch[@]}" >/dev/null
# Building just below the fetched sources, as the other builds do, lets ccache serve this one too.
fetched=$work/fetched/_deps/tapewarp-src
check_example "$fetched/build" -DFETCHCONTENT_SOURCE_DIR_TAPEWARP="$fetched" "${fetch[@]}"

step "Every way gives the same results"
