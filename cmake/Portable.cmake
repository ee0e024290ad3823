# Links the installed programs so that they load on hosts older than the one that builds them, and load
# few shared libraries. The packages need this. Tests keep the shared libraries, which link faster.

cmake_host_system_information(RESULT host QUERY DISTRIB_ID DISTRIB_VERSION_ID)
set(portable_by_default OFF)
if(host STREQUAL "debian;12" AND NOT SANDY_SANITIZE)
  set(portable_by_default ON)
endif()
option(SANDY_PORTABLE "Link static archives, and need no more than glibc 2.34" ${portable_by_default})

# Any other library stays shared, and the packages carry it. Root's programs may have no such library.
set(archive_names absl_[^.]+ address_sorting cap cares cjose cmark-gfm cmark-gfm-extensions expat gpr grpc grpc.. jansson
  minizip nghttp2 protobuf protobuf-lite re2 seccomp sqlite3 subid upb yaml-cpp z zstd)
list(JOIN archive_names "|" archive_pattern)
set(archive_folder /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})

if(SANDY_PORTABLE)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/portable/*.cc)
  add_library(sandy_portable OBJECT ${sources})
endif()

# An archive's own time is that of its release, so an update would not make the programs look outdated.
# This file changes with each update, and the `package` target checks that it is current.
set(archive_list ${PROJECT_BINARY_DIR}/archives.txt)
file(GLOB archives ${archive_folder}/lib*.a)
list(FILTER archives INCLUDE REGEX "/lib(${archive_pattern}|c|crypto)\\.a$")
set(lines "")
foreach(archive IN LISTS archives)
  file(TIMESTAMP ${archive} time "%s" UTC)
  string(APPEND lines "${time} ${archive}\n")
endforeach()
file(CONFIGURE OUTPUT ${archive_list} CONTENT "${lines}")

get_property(programs GLOBAL PROPERTY SANDY_HELPERS)
list(APPEND programs sandyd sandyctl sandy-mcp sandy-mcp-http sandy-metrics)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/maps)
foreach(program IN LISTS programs)
  # scripts/root-size and the bill of materials read these maps to learn what the linker took.
  target_link_options(${program} PRIVATE LINKER:-Map=${PROJECT_BINARY_DIR}/maps/${program}.map,--no-demangle)
  set_property(TARGET ${program} APPEND PROPERTY LINK_DEPENDS ${archive_list})
  get_target_property(options ${program} LINK_OPTIONS)
  if(SANDY_PORTABLE AND NOT "-static" IN_LIST options)
    target_sources(${program} PRIVATE $<TARGET_OBJECTS:sandy_portable>)
    set_property(TARGET ${program} PROPERTY CXX_LINKER_LAUNCHER
      ${CMAKE_CURRENT_LIST_DIR}/link-archives ${archive_folder} ${archive_names} --)
  endif()
endforeach()
