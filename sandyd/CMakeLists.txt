add_subdirectory(gateway)
add_subdirectory(guest)
add_subdirectory(spawn)
