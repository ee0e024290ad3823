# shellcheck shell=bash
# Shared by the scripts in the folder above.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$repo/build

# Jails run what is built here under uids of their own, so it must be readable by all.
umask 022

step() { printf '\n==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

require_root() {
  [[ $EUID -eq 0 ]] || die "$1 needs root, because sandyd does. Run: sudo $1"
}

# Puts the Node that scripts/setup chose first on PATH.
use_node() {
  PATH=$(dirname "$(realpath "$build/libexec/sandy/node")"):$PATH
}

# make_image_folder: unless the caller has chosen SANDY_TEST_IMAGES, makes that a new folder. The
# script's exit trap must then remove $own_images.
own_images=
make_image_folder() {
  [[ -n ${SANDY_TEST_IMAGES-} ]] || own_images=$(mktemp -d /var/tmp/sandy-test-images-XXXXXX)
  export SANDY_TEST_IMAGES=${SANDY_TEST_IMAGES:-$own_images}
}

# conda_install PREFIX PACKAGE...: fails if there is no conda client, or conda-forge is out of reach.
conda_install() {
  local prefix=$1 client
  shift
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    rm -rf "$prefix"
    "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" >&2 && return 0
  done
  return 1
}

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
  if ! has_apt; then
    echo "This host has no apt. Install the equivalents of these yourself: $*" >&2
    return 0
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  [[ $EUID -eq 0 ]] || die "these packages are missing, so run this with sudo: ${missing[*]}"
  step "Installing ${missing[*]}"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}
