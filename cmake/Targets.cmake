# The functions with which the folders declare what they build.

# Compiles the sources of each of the target's folders as one unit, so that the large headers of
# Protobuf, Asio and nlohmann/json are read once for a folder and not once for a file.
function(sandy_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SANDY_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
option(SANDY_UNITY "Compile each folder as one unit, which makes a clean build faster" ON)

# A static library of the .cc files in FOLDERS, which is the current folder by default. It leaves out
# main.cc and the files in EXCEPT.
function(sandy_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;EXCEPT;PUBLIC;PRIVATE")
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  list(TRANSFORM arg_FOLDERS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cc$")
  list(REMOVE_ITEM sources ${arg_EXCEPT} "")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  sandy_compile_by_folder(${name})
endfunction()

# A program that sandyd starts. A STATIC one needs nothing from the root folder that it runs in.
function(sandy_helper name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "" "SOURCES;DEPS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SANDY_LIBEXEC_DIR})
  if(arg_STATIC)
    target_link_options(${name} PRIVATE -static)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
  install(TARGETS ${name} DESTINATION libexec/sandy)
  set_property(GLOBAL APPEND PROPERTY SANDY_HELPERS ${name})
endfunction()
