#!/usr/bin/env bash
# usage: check.sh CHECK BUILD_FOLDER, with CC, CXX, CMAKE and CPACK set. Exits with 77 if a tool is missing.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
build=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export TUNED_DB=:memory:

fail() { echo "$*" && exit 1; }
need() { command -v "$1" >/dev/null || { echo "skipped for want of $1" && exit 77; }; }

# Installs in one place, and moves the prefix to another.
install_and_move() {
  "$CMAKE" --install "$build" --prefix "$scratch/first" >/dev/null
  mv first moved
  library=$(find "$scratch/moved" -name libtuned.so)
  if grep -rlIF -e "$scratch" -e "$root" -e "$build" moved; then fail "those files name a path of this build"; fi
}

check_exports() {
  install_and_move
  diff <(grep -rhoP '^TUNED_API .*?\Ktuned_\w+(?=\()' moved/include | sort) \
    <(nm --dynamic --defined-only --format=just-symbols "$library" | sort) ||
    fail "the exports (>) are not the headers' functions (<)"
  readelf --dynamic "$library" >dynamic.txt
  grep -E 'soname: \[libtuned\.so\.[0-9]+\]' dynamic.txt || fail "the library's name has no version"
  if grep -E 'NEEDED.*lib(cu|nv|fmt)|R(UN)?PATH' dynamic.txt; then fail "the library would not load everywhere"; fi
}

check_find_package() {
  install_and_move
  cp -r "$here/consumer" .
  "$CMAKE" -S consumer -B built -DCMAKE_PREFIX_PATH="$scratch/moved"
  "$CMAKE" --build built
  built/consumer
  moved/bin/tuner devices
}

check_pkg_config() {
  need pkg-config
  install_and_move
  local folder=${library%/*} flags
  read -ra flags < <(PKG_CONFIG_LIBDIR=$folder/pkgconfig pkg-config --cflags --libs tuned)
  "$CC" -std=c99 -Wall -Wextra -Wpedantic -Werror "$root/examples/from_c.c" "${flags[@]}" -o from_c
  LD_LIBRARY_PATH=$folder ./from_c
}

check_nvcc() {
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  need nvcc
  install_and_move
  nvcc -ccbin "$CXX" -std=c++17 --Werror all-warnings -Imoved/include -c "$here/consumer/consumer.cu"
}

check_cpack() {
  need dpkg-shlibdeps
  need file
  "$CPACK" --config "$build/CPackConfig.cmake" -B "$scratch"
  dpkg-deb --field libtuned_*.deb Depends | grep libsqlite3 || fail "the .deb does not depend on SQLite"
  dpkg-deb --extract libtuned_*.deb deb
  mkdir tarball
  tar --extract --file libtuned-*.tar.gz --directory tarball --strip-components 1
  diff --recursive deb/usr tarball
  for name in tuned.h tunedConfig.cmake tuned.pc libtuned.so; do
    [[ -f $(find tarball -name "$name") ]] || fail "the packages lack $name"
  done
  tarball/bin/tuner devices
}

# Configuring is enough: the parent's own CMakeLists.txt judges what has happened to it.
check_subproject() {
  cp -r "$here/consumer" "$here/parent" .
  for way in add_subdirectory FetchContent; do
    "$CMAKE" -S parent -B "$way" -DWAY="$way" -DSOURCES="$root"
    if grep -r add_test "$way" --include CTestTestfile.cmake; then fail "$way has added our tests"; fi
    "$CMAKE" --install "$way" --prefix "$scratch/installed"
    [[ ! -e installed ]] || fail "$way has added our install rules"
  done
}

# configure_fails TEXT OPTION...
configure_fails() {
  if "$CMAKE" -S "$root" -B refused -DBUILD_TESTING=OFF "${@:2}" >refusal.txt 2>&1; then fail "it configured"; fi
  tr -s ' \n' ' ' <refusal.txt | grep -F "$1" || fail "$(<refusal.txt)"
}

check_missing_dependency() {
  export GIT_ALLOW_PROTOCOL="file"
  configure_fails "apt-get install libsqlite3-dev libfmt-dev" -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
}

check_old_sqlite() {
  echo '#define SQLITE_VERSION "3.26.0"' >sqlite3.h
  configure_fails "SQLite 3.31 or later" -DSQLite3_INCLUDE_DIR="$scratch"
  "$CC" -shared -fPIC -o old.so -x c - <<<'int sqlite3_libversion_number(void) { return 3026000; }'
  touch any.db
  if LD_PRELOAD=$scratch/old.so "$build/bin/tuner" list --db any.db 2>refusal.txt; then fail "it was used"; fi
  grep "SQLite 3.31 or later" refusal.txt || fail "$(<refusal.txt)"
}

check_old_cuda() {
  local version
  for version in 11080 12000; do
    mkdir -p "$version/include"
    touch "$version/include/nvrtc.h"
    echo "#define CUDA_VERSION $version" >"$version/include/cuda.h"
  done
  unset CUDA_PATH CUDAToolkit_ROOT
  CUDA_HOME=$scratch/12000 "$CMAKE" -S "$root" -B both -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$scratch/11080"
  grep -Fx "TUNED_CUDA_INCLUDE_DIR:PATH=$scratch/12000/include" both/CMakeCache.txt || fail "the older headers were taken"
  # Under this root the machine's own toolkit is out of sight.
  CUDA_HOME=$scratch/11080 configure_fails "in $scratch/11080/include are older" \
    -DCMAKE_FIND_ROOT_PATH="$scratch" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
    -D"$(grep ^SQLite3_INCLUDE_DIR: "$build/CMakeCache.txt")"
}

"check_$1"
