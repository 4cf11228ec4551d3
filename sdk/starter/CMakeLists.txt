cmake_minimum_required(VERSION 3.25)
project(@NAME@ CXX)

# With -DMILLRACE_GIT=URL, Millrace is built from its source in place of an installed copy.
if(MILLRACE_GIT)
  include(FetchContent)
  FetchContent_Declare(millrace GIT_REPOSITORY ${MILLRACE_GIT} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(millrace)
else()
  find_package(millrace REQUIRED HINTS "@PREFIX@")
endif()

millrace_add_plugin(units plugin.cpp)

enable_testing()
millrace_add_topology(units_test units_test.cpp)
add_test(NAME units COMMAND units_test)
add_test(NAME topology COMMAND millrace::cli graph ${PROJECT_SOURCE_DIR}/topology.yaml)
set_tests_properties(topology PROPERTIES ENVIRONMENT PLUGIN=$<TARGET_FILE:units>)
