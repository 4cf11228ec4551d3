#!/usr/bin/env bash
# Builds a topology against an installed copy that was then moved, and runs it locally and on that copy's cluster.
set -euo pipefail
build=$1
source=$2
work=$(mktemp -d)
export MILLRACE_HOME=$work/home
trap '"$work/moved/bin/millrace" down || true; rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/prefix" >/dev/null
mv "$work/prefix" "$work/moved"
if grep -rE '#include <(zmq|google|spdlog|boost|fmt)' "$work/moved/include"; then
  echo "A public header needs a third-party library" >&2
  exit 1
fi

mkdir "$work/app"
cp "$source" "$work/app/app.cpp"
cat >"$work/app/CMakeLists.txt" <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(app CXX)
find_package(millrace REQUIRED)
millrace_add_topology(app app.cpp)
EOF
cmake -S "$work/app" -B "$work/app/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" \
  -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Werror" >/dev/null
cmake --build "$work/app/build"

"$work/moved/bin/millrace" up
for mode in --local --remote; do
  "$work/app/build/app" "$mode" >"$work/counts"
  test "$(grep -c '^WordOutput-[0-3]:[a-z]*,100$' "$work/counts")" = 9
done
