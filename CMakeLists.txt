cmake_minimum_required(VERSION 3.25)
project(Sandy VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The build folder has the shape of an installed prefix, so sandyd finds its helpers the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(SANDY_LIBEXEC_DIR ${PROJECT_BINARY_DIR}/libexec/sandy)
set(SANDY_SHARE_DIR ${PROJECT_BINARY_DIR}/share/sandy)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(lib)
add_subdirectory(proto)
add_subdirectory(policy)
add_subdirectory(sandyd)
add_subdirectory(gateway)
add_subdirectory(guest)
add_subdirectory(client)
add_subdirectory(guides)
add_subdirectory(sandyctl)
add_subdirectory(mcp-shim)
add_subdirectory(mcp-http)
add_subdirectory(exporter)

include(cmake/Portable.cmake)
include(cmake/Install.cmake)
include(packaging/Package.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)

include(cmake/PrecompiledHeader.cmake)
