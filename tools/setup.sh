# shellcheck shell=bash
# Sourced by the scripts in tools and by .ci/run. Messages go to stderr, so that stdout holds only results.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034  # read by the scripts that source this one
{
  build_packages=(g++ cmake ninja-build libsqlite3-dev libspdlog-dev libcli11-dev nlohmann-json3-dev libfftw3-dev
    libeigen3-dev libxxhash-dev)
  test_packages=(libgtest-dev libgmock-dev libopenmpi-dev openmpi-bin libfftw3-mpi-dev python3-numpy pkg-config mold)
  sanitizer_packages=(clang-19 libclang-rt-19-dev)
}

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "$*"
  exit 1
}

# Puts nvcc on PATH, or says how to get it.
require_cuda_toolkit() {
  local oldest=12.8 found=none folder
  for folder in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda; do
    if ! command -v nvcc >/dev/null && [[ -n $folder && -x $folder/bin/nvcc ]]; then PATH=$folder/bin:$PATH; fi
  done
  if command -v nvcc >/dev/null; then
    found=$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
    if printf '%s\n' "$oldest" "$found" | sort --check=quiet --version-sort; then return; fi
  fi
  fail "fftune needs the CUDA Toolkit $oldest or later (found: $found). Building needs no GPU and no driver.
Add NVIDIA's package repository as https://developer.nvidia.com/cuda-downloads describes, then run
  sudo apt-get install cuda-toolkit-13-0
If the toolkit is installed outside /usr/local/cuda, put its bin folder on PATH.
Without root, this gives the toolkit and all else that the build needs:
  conda env create --file environment.yml && conda activate fftune"
}

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Whether the environment of environment.yml is active.
has_conda_compiler() { [[ ${CXX:-} == *-conda-* ]]; }

# install_packages NAME...: installs those that are missing.
install_packages() {
  ! has_conda_compiler || return 0
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. Assuming that the equivalents of these are installed: $*"
    return
  fi
  local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  for name in "$@"; do is_installed "$name" || missing+=("$name"); done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2 || say "Could not refresh every package list; trying with those at hand."
  quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" ||
    fail "As root, run: apt-get install ${missing[*]}"
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  say "$output"
  return 1
}

# configure FOLDER [CMAKE_OPTION...]: a folder that is configured already keeps its options.
configure() {
  [[ -f $1/build.ninja || -f $1/Makefile ]] && return
  say "Configuring $1"
  quietly cmake -S "$root" -B "$1" -G Ninja "${@:2}"
}

# build FOLDER [TARGET]
build() { NINJA_STATUS='[%f/%t %es] ' cmake --build "$1" --parallel "$(nproc)" --target "${2:-all}" >&2; }
