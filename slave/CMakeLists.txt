file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(millrace_slave_parts STATIC ${sources})
target_link_libraries(millrace_slave_parts PUBLIC millrace millrace_internals PRIVATE spdlog::spdlog)
target_precompile_headers(millrace_slave_parts PRIVATE ${common_headers})

add_executable(millrace-slave main.cpp)
target_link_libraries(millrace-slave PRIVATE millrace_slave_parts)
install(TARGETS millrace-slave)
