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
