sandy_unit_test(import_test SOURCES import_test.cc parts_test.cc DEPS sandy_import)
