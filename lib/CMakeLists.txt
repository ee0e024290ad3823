sandy_library(sandy_base FOLDERS base EXCEPT base/addresses.cc base/crypto.cc base/tree.cc
  PUBLIC sandy_third_party)
set_source_files_properties(base/version.cc PROPERTIES
  COMPILE_DEFINITIONS SANDY_VERSION="${PROJECT_VERSION}")

# Separate from sandy_base, so that sandy-spawn and sandy-init link no OpenSSL.
add_library(sandy_crypto STATIC base/crypto.cc)
target_link_libraries(sandy_crypto PUBLIC sandy_base PRIVATE OpenSSL::Crypto)
add_library(sandy_tree STATIC base/tree.cc)
target_link_libraries(sandy_tree PUBLIC sandy_base PRIVATE sandy_crypto)

# Separate from sandy_base, because a static program cannot use getaddrinfo.
add_library(sandy_addresses STATIC base/addresses.cc)
target_link_libraries(sandy_addresses PUBLIC sandy_base)

# absl::Mutex, and the headers in sync.
add_library(sandy_sync INTERFACE)
target_link_libraries(sandy_sync INTERFACE ${ABSL_SYNC_LIBRARIES})
if(SANDY_SANITIZE STREQUAL "thread")
  add_library(sandy_tsan_mutex STATIC ${PROJECT_SOURCE_DIR}/tests/tsan_mutex.cc)
  target_link_libraries(sandy_tsan_mutex PRIVATE ${ABSL_SYNC_LIBRARIES})
  foreach(name 5Mutex4LockEv 5Mutex6UnlockEv 19ReleasableMutexLock7ReleaseEv
      5Mutex5AwaitERKNS0_9ConditionE 5Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE
      29SetMutexDeadlockDetectionModeENS0_15OnDeadlockCycleE)
    target_link_options(sandy_tsan_mutex INTERFACE LINKER:--wrap=_ZN4absl7debian3${name})
  endforeach()
  target_link_libraries(sandy_sync INTERFACE sandy_tsan_mutex)
endif()

sandy_library(sandy_accounts FOLDERS accounts PUBLIC sandy_base PRIVATE sandy_sync)
sandy_library(sandy_credentials FOLDERS credentials PUBLIC sandy_api_proto nlohmann_json::nlohmann_json)
sandy_library(sandy_body_file FOLDERS evidence PUBLIC sandy_base PRIVATE PkgConfig::ZSTD)
sandy_library(sandy_mcp FOLDERS mcp PUBLIC sandy_base nlohmann_json::nlohmann_json)

sandy_library(sandy_masking FOLDERS masking
  PUBLIC sandy_crypto PkgConfig::ABSL_CONTAINERS PRIVATE PkgConfig::RE2 ZLIB::ZLIB)
# Every byte of every reply passes through here. This lets the compiler inline within a file.
target_compile_options(sandy_masking PRIVATE -fno-semantic-interposition)

# sandyd itself sets up cgroups and ports, but leaves confinement to its helpers.
add_library(sandy_cgroup STATIC confine/cgroup.cc confine/cgroup_ceiling.cc confine/cgroup_mounts.cc confine/other_ports.cc)
target_link_libraries(sandy_cgroup PUBLIC sandy_guest_proto)
# The libraries are given by name, so that static programs get the archives.
sandy_library(sandy_confine FOLDERS confine
  EXCEPT confine/cgroup.cc confine/cgroup_ceiling.cc confine/cgroup_mounts.cc confine/other_ports.cc
  PUBLIC sandy_jail_proto ${SECCOMP_LIBRARIES} ${CAP_LIBRARIES})
