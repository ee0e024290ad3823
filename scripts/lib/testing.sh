# shellcheck shell=bash

# run_e2e BUILD [FLAG...] FILE...: runs these tests on BUILD's programs. Their image is SANDY_TEST_IMAGES, or one
# that is built for them.
run_e2e() (
  if [[ -z ${SANDY_TEST_IMAGES-} ]]; then
    SANDY_TEST_IMAGES=$(mktemp -d /var/tmp/sandy-test-images-XXXXXX)
    trap 'rm -rf "$SANDY_TEST_IMAGES"' EXIT
  fi
  export SANDY_TEST_IMAGES SANDY_BUILD=$1 SANDY_MOTO=${build:?}/deps/moto/bin/moto_server
  export AWS_EC2_METADATA_DISABLED=true
  step "The tests' image"
  node tests/support/build-image.mjs || return
  step "End-to-end tests"
  # A test file spends much of its time waiting, so one more runs at once than there are cores.
  node --test --test-concurrency=$(($(nproc) + 1)) --test-timeout=1200000 --test-reporter=spec "${@:2}"
)
