# shellcheck shell=bash
# What the Docker and microVM back ends need. Debian's packages are unpacked and not installed, since
# installing would start an engine on the host, or change its boot menu.

# apt_unpack FOLDER PACKAGE...
apt_unpack() (
  local folder=$1 archive
  shift
  downloads=$(mktemp -d)
  trap 'rm -rf "$downloads"' EXIT
  chown _apt "$downloads" && cd "$downloads" && apt-get download -qq "$@" >&2 && mkdir -p "$folder" || return 1
  for archive in *.deb; do dpkg-deb --extract "$archive" "$folder" || return 1; done
)

# An engine for the tests and the benchmark to start.
install_docker() {
  local prefix=${build:?}/deps/docker
  apt_install libdevmapper1.02.1
  [[ -x $prefix/usr/sbin/dockerd ]] && return 0
  step "Unpacking Docker in $prefix"
  rm -rf "$prefix.part"
  apt-get update -qq >&2 && apt_unpack "$prefix.part" containerd runc tini docker.io && mv "$prefix.part" "$prefix"
}

# QEMU, and Debian's cloud kernel with the few folders of modules that a guest draws on.
install_microvm() {
  local prefix=${build:?}/share/sandy/kernel work=$build/deps/kernel package version folder
  [[ $(uname -m) == x86_64 ]] || return 1
  apt_install cpio erofs-utils kmod qemu-system-x86
  [[ -d $prefix ]] && return 0
  step "Unpacking the guest's kernel in $prefix"
  rm -rf "$work"
  apt-get update -qq >&2 || return 1
  package=$(apt-cache depends linux-image-cloud-amd64 | grep -om1 'linux-image-[0-9].*') || return 1
  apt_unpack "$work/whole" "$package" || return 1
  version=${package#linux-image-}
  mkdir -p "$work/kept/boot" "$work/kept/lib/modules/$version" "$build/share/sandy"
  cp "$work/whole/boot/vmlinuz-$version" "$work/kept/boot" || return 1
  (
    cd "$work/whole/lib/modules/$version" 2>/dev/null || cd "$work/whole/usr/lib/modules/$version" || exit 1
    for folder in modules.* kernel/{crypto,lib,drivers/{block,char,virtio},fs/{erofs,fuse,netfs}}; do
      if [[ -e $folder ]]; then cp -r --parents "$folder" "$work/kept/lib/modules/$version"; fi
    done
  ) || return 1
  depmod --basedir "$work/kept" "$version" && mv "$work/kept" "$prefix" && rm -rf "$work"
}
