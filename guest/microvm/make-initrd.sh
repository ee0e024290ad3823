# shellcheck shell=sh
# Writes a microVM's initrd to /build/output. sandyd runs this in a jail with no network and no privilege, which
# holds the guest's pid 1 at /agent and, unless the kernel has its drivers built in, the kernel's modules.
set -eu
umask 022
mkdir /tmp/initrd /tmp/initrd/modules
cd /tmp/initrd
cat /agent >init
chmod 755 init

# Prints "insmod FILE" for each module that the drivers need, in the order of loading.
show_depends() {
  /sbin/modprobe --config /dev/null --dirname /kernel --set-version guest --show-depends --all "$@"
}

# add_module FILE TARGET. Many kernels cannot decompress their own modules, and leave that to modprobe, which the
# guest lacks. If the host lacks the decompressor too, the guest's kernel gets its chance.
add_module() {
  case $1 in
    *.xz) decompressor=xz ;;
    *.zst) decompressor=zstd ;;
    *.gz) decompressor=gzip ;;
    *) decompressor= ;;
  esac
  if [ -n "$decompressor" ] && command -v "$decompressor" >/dev/null; then
    "$decompressor" -dc <"$1" >"${2%.*}"
  else
    cat "$1" >"$2"
  fi
}

if [ -d /kernel ]; then
  {
    # EROFS asks for this one only when it mounts, and newer kernels do not have it.
    show_depends --quiet crc32c_generic || true
    show_depends virtio_mmio virtio_blk virtio_console erofs fuse
  } >/tmp/depends
  # sandy-agent loads the files in order of name.
  order=10
  seen=
  while read -r action file _; do
    [ "$action" = insmod ] || continue
    case "$seen " in *" $file "*) continue ;; esac
    add_module "$file" "modules/$order-${file##*/}"
    seen="$seen $file"
    order=$((order + 1))
  done </tmp/depends
fi

find init modules >/tmp/names
/bin/cpio --create --format=newc --owner=+0:+0 --quiet </tmp/names >/build/output
