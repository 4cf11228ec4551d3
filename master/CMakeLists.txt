file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(millrace_master_parts STATIC ${sources})
target_link_libraries(millrace_master_parts PUBLIC millrace millrace_internals 
                      PRIVATE SQLite::SQLite3 OpenSSL::Crypto ${ZOOKEEPER_LIBRARY})
target_precompile_headers(millrace_master_parts PRIVATE ${common_headers})

add_executable(millrace-master main.cpp)
target_link_libraries(millrace-master PRIVATE millrace_master_parts)
install(TARGETS millrace-master)
