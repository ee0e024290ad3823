# shellcheck shell=bash
# What the build needs, whether this host has it, and which of apt's packages supply it. Needs common.sh.

# NAME | OLDEST VERSION | PROBE | PACKAGES
# A probe is one of the probe_ functions below, with its argument. The first package is the one whose
# version counts. If it has alternatives, separated by commas, the first that is new enough is taken.
requirements=(
  "GCC's C++ compiler|12|compiler|g++"
  "CMake|3.25|version cmake|cmake"
  "Ninja||program ninja|ninja-build"
  "pkg-config||program pkg-config|pkg-config"
  "curl||program curl|curl ca-certificates"
  "setpriv||program setpriv|util-linux"
  "protoc|3.21|version protoc|protobuf-compiler"
  "grpc_cpp_plugin||program grpc_cpp_plugin|protobuf-compiler-grpc"
  "Abseil|20220623|module absl_statusor|libabsl-dev"
  "Boost|1.81|boost|libboost-dev,libboost1.81-dev"
  "cjose||module cjose|libcjose-dev"
  "CLI11|2.1|module CLI11|libcli11-dev"
  "cmark-gfm||module libcmark-gfm|libcmark-gfm-dev"
  "cmark-gfm's extensions||header cmark-gfm-core-extensions.h|libcmark-gfm-extensions-dev"
  "Expat||module expat|libexpat1-dev"
  "GoogleMock||module gmock|libgmock-dev libgtest-dev"
  "gRPC|1.51|module grpc++|libgrpc++-dev"
  "Jansson||module jansson|libjansson-dev"
  "libcap||module libcap|libcap-dev"
  "libcurl||module libcurl|libcurl4-openssl-dev"
  "libseccomp|2.5|module libseccomp|libseccomp-dev"
  "libsubid||header shadow/subid.h|libsubid-dev"
  "minizip||module minizip|libminizip-dev"
  "nghttp2||module libnghttp2|libnghttp2-dev"
  "nlohmann/json|3.11|module nlohmann_json|nlohmann-json3-dev"
  "OpenSSL|3|module openssl|libssl-dev"
  "prometheus-cpp|1|module prometheus-cpp-pull|prometheus-cpp-dev libcivetweb-dev"
  "Protobuf|3.21|module protobuf|libprotobuf-dev"
  "RE2||module re2|libre2-dev"
  "SQLite||module sqlite3|libsqlite3-dev"
  "valijson||header valijson/validator.hpp|libvalijson-dev"
  "yaml-cpp|0.7|module yaml-cpp|libyaml-cpp-dev"
  "zlib||module zlib|zlib1g-dev"
  "Zstandard||module libzstd|libzstd-dev"
  # The programs inside sandboxes are static. Other distributions package these archives separately.
  "libabsl_statusor.a||archive libabsl_statusor.a|libabsl-dev"
  "libc.a||archive libc.a|libc6-dev"
  "libcap.a||archive libcap.a|libcap-dev"
  "libcrypto.a||archive libcrypto.a|libssl-dev"
  "libprotobuf.a||archive libprotobuf.a|libprotobuf-dev"
  "libseccomp.a||archive libseccomp.a|libseccomp-dev"
  "libstdc++.a||archive libstdc++.a|g++"
)

# A probe fails if the thing is missing, with this status if the tool that would look for it is missing.
# Otherwise it prints the version, where a requirement names one.
cannot_look=127
compiler() { ${CXX:-c++} "$@"; }
preprocess() { compiler -E -P -x c++ - <<<"$1"; }

probe_compiler() { compiler -dumpfullversion -dumpversion || return 1; }
probe_program() { command -v "$1" >/dev/null || return 1; }
probe_version() { "$1" --version || return 1; }
# Without the limit, pkgconf takes over half a second to walk through what gRPC depends on.
probe_module() { PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH=1 pkg-config --modversion "$1"; }
probe_header() { preprocess "#if !__has_include(<$1>)"$'\n#error\n#endif'; }
probe_boost() { preprocess $'#include <boost/version.hpp>\nBOOST_LIB_VERSION' | tr _ .; }
probe_python() { python3 -c "import $1" || return 1; }
probe_archive() {
  local path
  path=$(compiler "-print-file-name=$1") || return
  [[ $path == /* || -f /usr/local/lib/$1 || -f /usr/local/lib64/$1 ]]
}

# Prints the upstream version in a program's greeting or in a Debian version, such as 4:12.2.0-3.
version_in() { [[ ! $1 =~ ([0-9]+:)?([0-9]+([.~][0-9]+)*) ]] || echo "${BASH_REMATCH[2]}"; }

# is_at_least VERSION OLDEST
is_at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

# Prints "NAME|OLDEST VERSION|PACKAGES|FINDING" for each requirement that this host does not meet.
unmet_requirements() {
  local requirement name oldest probe argument packages output finding
  for requirement in "${requirements[@]}"; do
    IFS='|' read -r name oldest probe packages <<<"$requirement"
    read -r probe argument <<<"$probe"
    if output=$("probe_$probe" "$argument" 2>/dev/null); then
      [[ -n $oldest ]] || continue
      output=$(version_in "$output")
      is_at_least "$output" "$oldest" && continue
      finding="found ${output:-an unknown version}"
    elif (($? != cannot_look)); then
      finding="not found"
    elif [[ $probe == module ]]; then
      finding="cannot be checked without pkg-config"
    else
      finding="cannot be checked without a compiler"
    fi
    echo "$name|$oldest|$packages|$finding"
  done
}

# describe_requirement NAME OLDEST FINDING
describe_requirement() { echo "  $1${2:+ $2 or later}: $3"; }

# refuse_to_build LINES
refuse_to_build() {
  die "Sandy cannot be built here, because these are missing or too old:
$1
Install them, with the libraries' headers, and run this again. Or install Sandy's ready-made .deb, .rpm
or tarball, which needs no compiler: see docs/operations.md."
}

# Exits with a list of the unmet requirements, if there are any.
check_requirements() {
  local lines name oldest finding
  lines=$(unmet_requirements | while IFS='|' read -r name oldest _ finding; do
    describe_requirement "$name" "$oldest" "$finding"
  done)
  [[ -z $lines ]] || refuse_to_build "$lines"
}

# Prints "PACKAGE VERSION" for each of these packages that apt can install.
apt_offers() {
  LC_ALL=C apt-cache policy "$@" |
    awk '/^[^ ]/ { sub(/:.*/, ""); name = $0 } $1 == "Candidate:" && $2 != "(none)" { print name, $2 }'
}

# A new container has no lists of packages, and so apt cannot say what it offers until it has fetched them.
fetch_missing_apt_lists() {
  [[ -z $(apt-cache madison libc6) ]] || return 0
  [[ $EUID -eq 0 ]] || die "some of what the build needs is missing, so run this with sudo"
  apt-get update -qq >&2 || die "apt cannot fetch its lists of packages; check its sources and this host's network"
}

# Prints the packages that would meet the unmet requirements, one on a line. If apt cannot meet them all,
# exits with a list of those that it cannot.
packages_for_requirements() {
  local unmet offers name oldest packages finding choices others choice version offer lines=''
  unmet=$(unmet_requirements)
  [[ -n $unmet ]] || return 0
  has_apt || check_requirements
  fetch_missing_apt_lists
  mapfile -t packages < <(cut -d '|' -f 3 <<<"$unmet" | tr ' ,' '\n')
  offers=$(apt_offers "${packages[@]}")
  while IFS='|' read -r name oldest choices finding; do
    read -r choices others <<<"$choices"
    offer="apt has no ${choices%%,*}"
    for choice in ${choices//,/ }; do
      version=$(version_in "$(awk -v name="$choice" '$1 == name { print $2 }' <<<"$offers")")
      [[ -n $version ]] || continue
      if is_at_least "$version" "$oldest"; then
        tr ' ' '\n' <<<"$choice${others:+ $others}"
        continue 2
      fi
      offer="apt offers $version"
    done
    [[ $finding != found* ]] || offer="$finding, and $offer"
    lines+=$'\n'$(describe_requirement "$name" "$oldest" "$offer")
  done <<<"$unmet"
  [[ -z $lines ]] || refuse_to_build "${lines#$'\n'}"
}
