# shellcheck shell=bash
# What the scripts share. Source it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Prints the Debian packages of a group: build, test, bench or lint. Each includes what it builds on.
packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build pkg-config libzmq3-dev cppzmq-dev libprotobuf-dev protobuf-compiler \
        libboost-program-options-dev libspdlog-dev libfmt-dev libsqlite3-dev libssl-dev \
        libxxhash-dev nlohmann-json3-dev libarchive-dev zlib1g-dev libsimdjson-dev libcctz-dev tzdata \
        libre2-dev libyaml-cpp-dev librdkafka-dev libpq-dev libzookeeper-mt-dev libcurl4-openssl-dev libmimalloc-dev ;;
    test) echo "$(packages_of build)" libgtest-dev libgmock-dev libabsl-dev librapidcheck-dev kcat postgresql-15 zstd \
      python3 make dpkg-dev file chromium chromium-driver fonts-dejavu-core \
      zookeeper iproute2 nftables tcpdump curl openssl openssh-client libwrap0 ca-certificates ;;
    bench) echo "$(packages_of test)" dict-gcide ;;
    lint) echo "$(packages_of test)" git clang-format-19 clang-tidy-19 shellcheck mypy flake8 eslint ;;
  esac
}

# Installs the missing packages of a group, and any further ones, on Debian 12. Elsewhere it names them.
install_packages() {
  local wanted missing=() package as_root=()
  read -ra wanted <<<"$(packages_of "$1") ${*:2}"
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. If the build fails, install your system's equivalents of:" >&2
    echo "  ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if [[ $(cat /etc/debian_version 2>/dev/null) != 12* ]]; then
    echo "Packages are installed only on Debian 12. If the build fails, install these or their equivalents:" >&2
    echo "  ${missing[*]}" >&2
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# find_unpacked PROGRAM PACKAGE puts a program on the PATH. Installing its package would start a server, so that is only unpacked.
find_unpacked() {
  local tools=$root/build/tools
  PATH=$PATH:$tools/usr/bin:$tools/usr/sbin
  ! command -v "$1" >/dev/null && command -v apt-get >/dev/null || return 0
  mkdir -p "$tools"
  (cd "$tools" && apt-get download -qq -o APT::Sandbox::User=root "$2" && dpkg-deb --extract "$2"_*.deb . && rm "$2"_*.deb)
}

# Puts minio on the PATH, from conda-forge, since Debian has none. Without it, the tests of S3 are skipped.
find_minio() {
  local prefix=$root/build/tools/minio
  PATH=$PATH:$prefix/bin
  ! command -v minio >/dev/null && command -v micromamba >/dev/null || return 0
  echo "Installing MinIO in $prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge minio-server ||
    echo "MinIO could not be installed, so the tests of S3 will be skipped" >&2
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  (cd "$root" && cmake --preset "$1" --log-level=WARNING -DMILLRACE_WERROR="${MILLRACE_WERROR:-OFF}" "${@:2}" >/dev/null)
}

# compile PRESET [BUILD_OPTION...]
compile() {
  (cd "$root" && cmake --build --preset "$1" --parallel "$(nproc)" "${@:2}")
}

# build PRESET builds everything, tests included.
build() {
  configure "$1" -DMILLRACE_BUILD_TESTS=ON
  compile "$1"
}
