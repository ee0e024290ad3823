# `cmake --build build --target package` makes a .deb, an .rpm and a tarball in build/.

set(SANDY_MAINTAINER "Sandy's maintainers <maintainers@sandy.invalid>" CACHE STRING
  "Whom the packages name as their maintainer")

# CMake keeps the name `package` for CPack in any build folder that has this file.
file(REMOVE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)

if(NOT SANDY_PORTABLE)
  add_custom_target(package VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo "error: the packages are built on Debian 12, with SANDY_PORTABLE on."
            "To install this build, run: sudo cmake --install ${PROJECT_BINARY_DIR}"
    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

add_custom_target(package VERBATIM USES_TERMINAL
  COMMAND ${SANDY_NODE} --no-warnings ${CMAKE_CURRENT_LIST_DIR}/packages/main.ts
          ${PROJECT_BINARY_DIR} ${PROJECT_VERSION} ${SANDY_MAINTAINER})
get_property(helpers GLOBAL PROPERTY SANDY_HELPERS)
add_dependencies(package ${helpers} sandy_guest_programs sandy_manuals sandy_skills)
