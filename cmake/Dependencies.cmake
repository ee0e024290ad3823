# Third-party libraries, all from the distribution. scripts/lib/requirements.sh names their packages.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW) # Boost describes itself to CMake 3.30 and later.
endif()
find_package(Boost 1.81 REQUIRED)
find_package(CURL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(ABSL_CONTAINERS REQUIRED IMPORTED_TARGET absl_flat_hash_set)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
# Not libarchive, which would load libxml2 and ICU at every start of sandyctl.
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(CMARK REQUIRED IMPORTED_TARGET libcmark-gfm)
pkg_check_modules(CJOSE REQUIRED IMPORTED_TARGET cjose jansson)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(SECCOMP REQUIRED libseccomp)
pkg_check_modules(CAP REQUIRED libcap)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
find_library(SUBID subid REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# Abseil and Protobuf are linked by name and not by path, so that the static sandy-init gets the
# archives while every other program gets the shared libraries.
pkg_check_modules(ABSL REQUIRED absl_statusor absl_strings absl_str_format absl_time)
pkg_check_modules(PROTOBUF REQUIRED protobuf)
pkg_check_modules(PROTOBUF_LITE REQUIRED protobuf-lite)
# A program that sets the property SANDY_PROTOBUF_LITE gets the runtime without reflection, the text
# formats and zlib. All of its messages must be declared LITE_RUNTIME.
set(wants_lite $<BOOL:$<TARGET_PROPERTY:SANDY_PROTOBUF_LITE>>)
add_library(sandy_third_party INTERFACE)
target_link_libraries(sandy_third_party INTERFACE ${ABSL_LIBRARIES}
  "$<IF:${wants_lite},${PROTOBUF_LITE_LIBRARIES},${PROTOBUF_LIBRARIES}>" Threads::Threads)
# Separate, because sandy-spawn and the static programs take no absl::Mutex.
pkg_check_modules(ABSL_SYNC REQUIRED absl_synchronization)

# Node 24 goes into the image, and strips the guest programs' types. scripts/setup finds or fetches it.
set(SANDY_NODE "" CACHE FILEPATH "The Node 24 executable, with its npm in the same prefix")
if(NOT SANDY_NODE)
  find_program(SANDY_FOUND_NODE node REQUIRED)
  set(SANDY_NODE ${SANDY_FOUND_NODE})
endif()
