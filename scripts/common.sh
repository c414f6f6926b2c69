# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. All of it reports on standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${SORTWIRE_BUILD_DIR:-$root/build}")
export SORTWIRE_BUILD_DIR=$build
venv=$root/.tools/venv

# Installs those of the named Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "sortwire: not Debian or Ubuntu; assuming that you have the equivalents of: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "sortwire: installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# need_program NAME PACKAGE: takes one program from a package whose installation would start a service.
need_program() {
  PATH=$PATH:/usr/sbin:$root/.tools/bin
  command -v "$1" >/dev/null && return
  local folder
  folder=$(mktemp -d)
  ((EUID != 0)) || apt-get update -qq >&2 </dev/null
  (cd "$folder" && apt-get download -qq "$2" 2>/dev/null && dpkg-deb --extract ./*.deb .) </dev/null
  install -D "$folder"/usr/*bin/"$1" "$root/.tools/bin/$1"
  rm -rf "$folder"
}

# Installs scripts/requirements-NAME.txt into the project's own virtual environment.
need_python_tools() {
  local wanted=$root/scripts/requirements-$1.txt installed=$venv/installed-$1.txt
  cmp -s "$wanted" "$installed" && return
  need_packages python3 python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install -q --no-compile -r "$wanted" "${@:2}" >&2 </dev/null
  cp "$wanted" "$installed"
}

# configure ON|OFF [CMAKE_ARGUMENT...]: with or without the tests.
configure() {
  local arguments=("-DSORTWIRE_TESTS=$1" "-DSORTWIRE_CUDA=${SORTWIRE_CUDA:-AUTO}" "-DSORTWIRE_WERROR=${CI:-OFF}" "${@:2}")
  local libraries
  mapfile -t libraries < <(cut -d ' ' -f 1 "$root/cmake/packages.txt")
  need_packages g++ cmake ninja-build "${libraries[@]}"
  [[ $1 == OFF ]] || need_packages libgtest-dev libgmock-dev libboost-context-dev dpkg-dev file haproxy locales openssl zstd
  [[ -f $build/build.ninja && $(cat "$build/configured-with" 2>/dev/null) == "${arguments[*]}" ]] && return
  cmake -S "$root" -B "$build" -G Ninja --log-level=NOTICE "${arguments[@]}" >&2 </dev/null
  echo "${arguments[*]}" >"$build/configured-with"
}

# Builds the named targets. Silent when they are up to date.
build_targets() {
  ninja -C "$build" -j "$(nproc)" "$@" </dev/null | sed -u '/^ninja: \(Entering\|no work\)/d; /Re-checking globbed/d' >&2
}
