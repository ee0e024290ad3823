# shellcheck shell=bash
# What goes into each layer of the container image. Each pack_ function prints a tar. Needs common.sh.

# build_sandbox_image FOLDER: has a daemon of its own build one there, and prints where it is.
build_sandbox_image() (
  local folder=$1 daemon
  export SANDY_SOCKET=$folder/sandyd.sock
  step "Building the sandbox image"
  echo 'grant { name: "builder" users: "0" backends: NATIVE }' >"$folder/policy.txtpb"
  "${build:?}/bin/sandyd" --socket "$SANDY_SOCKET" --state-dir "$folder/state" --policy "$folder/policy.txtpb" >&2 &
  daemon=$!
  trap 'kill "$daemon" && wait "$daemon"' EXIT
  until [[ -S $SANDY_SOCKET ]]; do
    kill -0 "$daemon" 2>/dev/null || die "sandyd did not start, so the sandbox image cannot be built"
    sleep 0.1
  done
  "$build/bin/sandyctl" image create >&2
  echo "$folder/state/images/current"
)

# pack_sandbox_image FOLDER: lays it out as sandyd's folder of images, without the disk that only a microVM uses.
pack_sandbox_image() {
  local id=${1##*/} top=${work:?}/images
  mkdir -p "$top/opt"
  mkdir -m 700 "$top/opt/sandy-images"
  ln -s "$id" "$top/opt/sandy-images/current"
  tar --create --numeric-owner --directory "$top" opt \
    --directory "${1%/*}" --exclude "$id/root.erofs" --transform "s,^$id,opt/sandy-images/&,S" "$id"
}

# Debian 13, because Debian 12's AWS CLI and kubectl are years old. It comes from the host's mirrors, through the host's
# proxy, and keeps no trace of either. The chart runs its unprivileged containers under the accounts that are made here.
pack_debian() {
  local main security options
  # shellcheck disable=SC2016 # apt expands it.
  mirror_of() { apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p; }
  main=$(mirror_of Debian) security=$(mirror_of Debian-Security)
  [[ -n $main && -n $security ]] || die "apt knows of no mirror of Debian and its security fixes. Check its sources, and run: apt-get update"
  mapfile -t options < <(apt-config dump | sed -En 's/^Acquire::(Check-|https?::Proxy)/--aptopt=&/p')
  # shellcheck disable=SC2016 # mmdebstrap gives each hook the new root as $1.
  unshare --mount mmdebstrap --quiet --variant=essential --format=tar --skip=output/dev "${options[@]}" \
    --include=awscli,ca-certificates,curl,jq,kubectl,mawk,mount,passwd,python3-boto3,python3-kubernetes,tini \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='for account in 10001:sandy-http 10002:sandy-metrics 10003:sandy-reloader; do
      chroot "$1" useradd --uid "${account%:*}" --user-group --no-log-init --home-dir / --shell /usr/sbin/nologin "${account#*:}"
    done' \
    --customize-hook='find "$1/usr" -type f -perm /6000 -exec chmod ug-s {} +' \
    --customize-hook='cd "$1/etc" && rm -f hostname resolv.conf apt/sources.list apt/apt.conf.d/99mmdebstrap' \
    trixie - "deb $main trixie main" "deb $security trixie-security main"
}

# stage_sandy FOLDER: the files of Sandy's packages, under FOLDER/usr/local.
stage_sandy() {
  grep -qx 'SANDY_PORTABLE:BOOL=ON' "${build:?}/CMakeCache.txt" || die "the image is built on Debian 12, with SANDY_PORTABLE on"
  "$build/libexec/sandy/node" --no-warnings "${repo:?}/packaging/packages/stage-only.ts" "$build" "${version:?}" "$1"
}

# stage_pod_scripts FOLDER
stage_pod_scripts() { install -D --target-directory "$1/usr/local/libexec/sandy-pod" "${repo:?}"/deploy/container/*; }

# pack_folder FOLDER: the same files always give the same bytes.
pack_folder() { tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --directory "$1" usr; }
