# shellcheck shell=bash
# Each argument is a tool and the arguments that make it print its version, or "import MODULE" for a
# Python package. For each, this prints a line of its name, its exit status and its first line.

# Finding a package is much quicker than importing it.
readonly find_package='
import importlib.metadata, importlib.util, sys
if importlib.util.find_spec(sys.argv[1]) is None:
    sys.exit(127)
try:
    print(importlib.metadata.version(sys.argv[1]))
except importlib.metadata.PackageNotFoundError:
    print("version unknown")'

report() {
  local name=$1 said status
  shift
  said=$(timeout 20 "$@" 2>&1 </dev/null)
  status=$?
  said=${said%%$'\n'*}
  printf '%s\t%s\t%s\n' "$name" "$status" "${said:0:200}"
}

for question; do
  read -ra words <<<"$question"
  if [[ ${words[0]} == import ]]; then
    report "${words[1]}" python3 -c "$find_package" "${words[1]}" &
  else
    report "${words[0]}" "${words[@]}" &
  fi
done
wait
