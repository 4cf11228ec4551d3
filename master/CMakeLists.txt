file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(millrace_master_parts STATIC ${sources})
target_link_libraries(millrace_master_parts PUBLIC millrace millrace_internals 
                      PRIVATE SQLite::SQLite3 OpenSSL::Crypto ${ZOOKEEPER_LIBRARY})
target_precompile_headers(millrace_master_parts PRIVATE ${common_headers})

add_executable(millrace-master main.cpp)
target_link_libraries(millrace-master PRIVATE millrace_master_parts)
# A large cluster's master spends a quarter of its time in the C library's allocator. A sanitizer brings its own.
find_library(MIMALLOC_LIBRARY mimalloc)
if(MIMALLOC_LIBRARY AND NOT MILLRACE_SANITIZE)
  target_link_libraries(millrace-master PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC_LIBRARY} -Wl,--pop-state)
endif()
install(TARGETS millrace-master)
