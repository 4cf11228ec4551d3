add_executable(test_wire wire.cpp)

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(file IN LISTS suites)
  string(REPLACE _test.py "" suite ${file})
  add_test(NAME hosts.${suite} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  # The time-out leaves room for the long form, which MILLRACE_LONG=1 selects.
  set_tests_properties(hosts.${suite} PROPERTIES ENVIRONMENT MILLRACE_BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77
                                                 TIMEOUT 1800)
endforeach()
