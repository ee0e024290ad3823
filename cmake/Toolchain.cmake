# Warnings, hardening and build speed.

# Ubuntu's compiler sets a level itself, and would warn in every file if it were set again.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -O2)
check_cxx_source_compiles("static_assert(_FORTIFY_SOURCE >= 2); int main() {}" SANDY_COMPILER_FORTIFIES)
unset(CMAKE_REQUIRED_FLAGS)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
if(NOT SANDY_COMPILER_FORTIFIES)
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -D_FORTIFY_SOURCE=2")
endif()

# A warning that a newer compiler has learnt must not stop a user's build. scripts/setup --dev turns this on.
set(is_usual_compiler OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(is_usual_compiler ON)
endif()
option(SANDY_WERROR "Treat warnings as errors" ${is_usual_compiler})

add_compile_definitions(_GNU_SOURCE _GLIBCXX_ASSERTIONS)
add_compile_options(
  -Wall -Wextra -Wshadow -Wformat=2 $<$<BOOL:${SANDY_WERROR}>:-Werror> -Wno-missing-field-initializers
  -fstack-protector-strong -fstack-clash-protection -pthread -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these falsely inside std::string and std::optional when optimising.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # GCC takes each source of a folder's unit for a header, in which file-local types would be a fault.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed -Wl,--gc-sections)

set(SANDY_SANITIZE "" CACHE STRING "The value of -fsanitize, for scripts/sanitize")
if(SANDY_SANITIZE)
  # Instrumented code is very slow to optimise.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  add_compile_options(-fsanitize=${SANDY_SANITIZE} -Wno-error)
  add_link_options(-fsanitize=${SANDY_SANITIZE})
  # Asio would otherwise reuse a coroutine's frame without freeing it, and hide a use after its end.
  add_compile_definitions(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING)
endif()

include(CheckPIESupported)
check_pie_supported()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
    CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
