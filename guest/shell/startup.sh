# shellcheck shell=bash
# Every bash in a sandbox reads this first, through BASH_ENV.

command_not_found_handle() {
  /sandy/bin/sandy missing "$1"
  return 127
}
