#!/bin/sh
# `node`, for a server whose sandbox has the host's programs. There the image's Node must be started through the
# image's loader, which it would then take for its own path.
image=/sandy/image
own_path='data:text/javascript,process.execPath=process.argv[0]="/sandy/bin/node"'
for loader in "$image"/lib64/ld-* "$image"/lib/ld-*; do
  [ -e "$loader" ] && break
done
exec "$loader" --library-path "$image/lib" "$image/bin/node" --import "$own_path" "$@"
