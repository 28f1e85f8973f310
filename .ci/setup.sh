# shellcheck shell=bash disable=SC2034
# The set-up that ./dev and .ci/run share. They source it in the project's root.

BUILD_PACKAGES=(g++ cmake ninja-build ccache libsqlite3-dev libfmt-dev nlohmann-json3-dev libcli11-dev doctest-dev)
TEST_PACKAGES=(git openmpi-bin pkg-config dpkg-dev file python3-dev python3-venv)

# With paths relative to the root, build folders that lie side by side share their objects.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$PWD}
export CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes --no-install-recommends "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi
}

update_package_lists() {
  [[ -n ${lists_updated:-} ]] || apt_get update
  lists_updated=yes
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so these are taken to be installed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing the missing packages: ${missing[*]}"
  update_package_lists
  apt_get install "${missing[@]}"
}

make_venv() {
  cmp --silent requirements-dev.txt .venv/requirements-dev.txt && return
  echo "Installing into .venv: $(grep -v '^#' requirements-dev.txt | xargs)"
  python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
  cp requirements-dev.txt .venv/
}

# conda_packages NAME PACKAGE...: installs them from conda-forge into .conda/NAME.
conda_packages() {
  local folder=$PWD/.conda/$1
  [[ -f $folder/wanted && $(<"$folder/wanted") == "${*:2}" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba must be on the PATH, to install ${*:2} from conda-forge" >&2
    return 1
  fi
  echo "Installing into .conda/$1: ${*:2}"
  micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "${@:2}" >/dev/null
  echo "${*:2}" >"$folder/wanted"
}

# From version 21 on, clang-tidy leaves system headers alone, which takes a third of the time.
install_clang() {
  conda_packages clang clang-tools=22.1 clang-22 compiler-rt22
  export PATH=$PATH:$PWD/.conda/clang/bin
}

# The default compiler, unless it is older than g++ 12, as on Ubuntu 22.04.
choose_compiler() {
  [[ -z ${CXX:-} ]] || return 0
  if (($(c++ -dumpversion | cut -d. -f1) >= 12)); then
    export CXX=c++
  else
    install_packages g++-12
    export CC=gcc-12 CXX=g++-12
  fi
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  choose_compiler
  cmake -S . -B "$@"
}
