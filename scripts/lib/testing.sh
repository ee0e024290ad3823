# shellcheck shell=bash

# run_e2e BUILD [FLAG...] FILE...: runs these tests on BUILD's programs, building their image if it is missing.
run_e2e() (
  export SANDY_BUILD=$1 SANDY_MOTO=${build:?}/deps/moto/bin/moto_server
  export AWS_EC2_METADATA_DISABLED=true
  step "The tests' image"
  node tests/support/build-image.mjs || return
  step "End-to-end tests"
  # The quick tests spend much of their time waiting, so one more file runs at once than there are cores.
  node --test --test-concurrency=$(($(nproc) + ${SANDY_TEST_QUICK:-0})) --test-timeout=1200000 --test-reporter=spec "${@:2}"
)

# The oldest libraries that the packages may need, and a shell that runs on them, for tests/package/oldest-host.test.mjs.
install_oldest_host() {
  local prefix=${build:?}/deps/oldest-host
  [[ -x $prefix/shell/bin/bash ]] && return 0
  step "Installing glibc 2.34, GCC 11's libraries and OpenSSL 3.0.0 in $prefix"
  conda_install "$prefix/libraries" --no-deps sysroot_linux-64=2.34 libgcc-ng=11.2.0 libstdcxx-ng=11.2.0 openssl=3.0.0 &&
    conda_install "$prefix/shell" bash coreutils findutils && return 0
  die "conda-forge is out of reach, so the packages cannot be tested on glibc 2.34"
}

# A node and its control plane, for tests/cluster. The kubelet is the last release that runs on cgroup v1. Needs backends.sh.
install_cluster() {
  local prefix=${build:?}/deps/cluster
  apt_install iproute2 nftables umoci
  [[ -d $prefix/debian ]] && return 0
  step "Installing Kubernetes, Helm, CoreDNS and containerd in $prefix"
  conda_install "$prefix" kubernetes-{server,node,client}=1.34 kubernetes-helm etcd coredns ||
    die "conda-forge is out of reach, so the chart cannot be tested"
  apt-get update -qq >&2
  apt_unpack "$prefix/debian.part" catatonit containerd containernetworking-plugins runc || die "cannot unpack Debian's containerd"
  mv "$prefix/debian.part" "$prefix/debian"
}
