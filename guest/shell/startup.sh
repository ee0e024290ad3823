# shellcheck shell=bash
# Every bash in a sandbox reads this first, through BASH_ENV.

# Commands can read this. It is not exported, so that one that sets AWS_DEFAULT_REGION gets that region.
: "${AWS_REGION=${AWS_DEFAULT_REGION-}}"

command_not_found_handle() {
  /sandy/bin/sandy missing "$1"
  return 127
}
