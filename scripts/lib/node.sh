# shellcheck shell=bash
# Finds or fetches Node 24. Needs common.sh.

# Whether $1 is Node 24 with its npm in the same prefix. Root takes only a Node of its own: one in a
# user's home folder would let that user choose what root runs.
is_suitable_node() {
  [[ -x $1 ]] || return 1
  ((EUID != 0)) || [[ -n $(find -L "$1" -user root ! -perm /022) ]] || return 1
  [[ $("$1" --version 2>/dev/null) == v24.* ]] || return 1
  local prefix
  prefix=$(dirname "$(dirname "$(realpath "$1")")")
  [[ -d $prefix/lib/node_modules/npm || -d $prefix/share/nodejs/npm ]]
}

# download_node PREFIX: unpacks the newest official 24.x there, if it matches its published checksum.
download_node() (
  local prefix=$1 arch line archive scratch
  local releases=${SANDY_NODE_MIRROR:-https://nodejs.org/dist}/latest-v24.x
  case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=arm64 ;;
    *) die "there is no official Node for $(uname -m); install Node 24 and put it on PATH" ;;
  esac
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  line=$(curl -fsSL "$releases/SHASUMS256.txt" |
    grep -E -m 1 "^[0-9a-f]{64}  node-v24\.[0-9.]+-linux-$arch\.tar\.gz$") ||
    die "cannot list Node's releases at $releases; install Node 24, or set SANDY_NODE_MIRROR"
  archive=${line##* }
  curl -fsSL -o "$scratch/$archive" "$releases/$archive" || die "cannot download $archive"
  (cd "$scratch" && sha256sum --check --status <<<"$line") ||
    die "$archive does not match its checksum, so it was not installed"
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
  step "Installing Node 24 in $prefix"
  conda_install "$prefix" nodejs=24 || download_node "$prefix" || return 1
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
