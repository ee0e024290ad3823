# shellcheck shell=bash
# Finds or fetches the one version of Node that Sandy is tested with. Needs common.sh.

# To move to another version, change this and the hashes of its archives in node.sha256.
node_version=24.16.0
node_hashes=$(dirname "${BASH_SOURCE[0]}")/node.sha256

# Whether $1 is that version, with its npm in the same prefix. Root takes only a Node that root owns:
# one in a user's home folder would let that user choose what root runs.
is_suitable_node() {
  [[ -x $1 ]] || return 1
  ((EUID != 0)) || [[ -n $(find -L "$1" -user root ! -perm /022) ]] || return 1
  [[ $("$1" --version 2>/dev/null) == "v$node_version" ]] || return 1
  local prefix
  prefix=$(dirname "$(dirname "$(realpath "$1")")")
  [[ -d $prefix/lib/node_modules/npm || -d $prefix/share/nodejs/npm ]]
}

# conda_node PREFIX: installs conda-forge's build there, if its hash is the pinned one. Only the build
# for x86-64 is pinned.
conda_node() {
  local prefix=$1 hash package
  [[ $(uname -m) == x86_64 ]] || return 1
  read -r hash package < <(grep -F .conda "$node_hashes")
  package=${package%.conda}
  conda_install "$prefix" "nodejs=$node_version=${package##*-}" || return 1
  # The client has checked the archive against the hash that it recorded here.
  grep -qF "\"$hash\"" "$prefix/conda-meta/$package.json" && return 0
  rm -rf "$prefix"
  die "conda-forge's $package does not match its pinned hash, so it was not installed"
}

# download_node PREFIX: unpacks the official release there, if its hash is the pinned one.
download_node() (
  local prefix=$1 arch archive scratch
  local releases=${SANDY_NODE_MIRROR:-https://nodejs.org/dist}/v$node_version
  case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=arm64 ;;
    *) die "there is no official Node for $(uname -m); install Node $node_version and put it on PATH" ;;
  esac
  archive=node-v$node_version-linux-$arch.tar.gz
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  curl -fsSL -o "$scratch/$archive" "$releases/$archive" ||
    die "cannot download $releases/$archive; install Node $node_version, or set SANDY_NODE_MIRROR"
  grep -F "$archive" "$node_hashes" | (cd "$scratch" && sha256sum --check --status) ||
    die "$archive does not match its pinned hash, so it was not installed"
  rm -rf "$prefix"
  mkdir -p "$prefix"
  tar -xzf "$scratch/$archive" -C "$prefix" --strip-components 1 --no-same-owner
)

# gather_licences PREFIX: puts the licences of Node and its libraries in PREFIX/share/licenses, to be
# installed with them. A conda client leaves most of them in its cache.
gather_licences() {
  local prefix=$1 record unpacked
  mkdir -p "$prefix/share/licenses"
  if [[ -f $prefix/LICENSE ]]; then install -D -m 644 "$prefix/LICENSE" "$prefix/share/licenses/nodejs/LICENSE"; fi
  for record in "$prefix"/conda-meta/*.json; do
    [[ -f $record ]] || continue
    unpacked=$("$prefix/bin/node" -p 'require(process.argv[1]).extracted_package_dir' "$record")
    [[ -d $unpacked/info/licenses ]] || continue
    cp -rT "$unpacked/info/licenses" "$prefix/share/licenses/$(basename "$record" .json)" || return 1
  done
}

# find_node PREFIX: prints the path of a suitable Node, installing one in PREFIX if the host has none.
find_node() {
  local prefix=$1 candidate
  for candidate in "$prefix/bin/node" $(type -ap node); do
    if is_suitable_node "$candidate"; then
      realpath "$candidate"
      return 0
    fi
  done
  step "Installing Node $node_version in $prefix"
  conda_node "$prefix" || download_node "$prefix" || return 1
  chmod -R go-w "$prefix"
  is_suitable_node "$prefix/bin/node" || die "the Node in $prefix does not run on this host"
  gather_licences "$prefix" || return 1
  realpath "$prefix/bin/node"
}

# The linters, and the clients that tests and benchmarks drive Sandy with.
install_test_clients() {
  local stamp=${repo:?}/node_modules/.sandy-lockfile
  cmp -s "$repo/package-lock.json" "$stamp" && return 0
  step "Installing the linters and test clients from npm"
  (cd "$repo" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
  cp "$repo/package-lock.json" "$stamp"
}
