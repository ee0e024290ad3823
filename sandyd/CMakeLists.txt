add_subdirectory(gateway)
