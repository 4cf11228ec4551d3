# The manual's programs are built as a user would build them, with no sanitizer.
if(NOT MILLRACE_SANITIZE)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(NAME docs.TheCodeThatTheManualShowsWorks
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_docs.py ${PROJECT_BINARY_DIR})
  add_test(NAME docs.TheCheckFindsBrokenBlocks
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_docs_test.py ${PROJECT_BINARY_DIR})
  set_tests_properties(docs.TheCodeThatTheManualShowsWorks docs.TheCheckFindsBrokenBlocks
                       PROPERTIES TIMEOUT 600 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()
