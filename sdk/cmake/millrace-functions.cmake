function(millrace_link_to_sdk name)
  target_link_libraries(${name} PRIVATE millrace::millrace millrace::connectors)
  # Much of emit is compiled into the unit, so it is optimized even if no build type was chosen. Line tables put file
  # and line into the stack of an error report.
  target_compile_options(${name} PRIVATE -fno-plt $<$<CONFIG:>:-O2> $<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-g1>)
endfunction()

# millrace_add_topology(NAME SOURCE...) builds a program that runs or submits a topology. It ends up linked to
# just the connectors that it uses.
function(millrace_add_topology name)
  add_executable(${name} ${ARGN})
  millrace_link_to_sdk(${name})
endfunction()

# millrace_add_plugin(NAME SOURCE...) builds libNAME.so, whose MILLRACE_UNIT lines offer units to topologies in YAML.
function(millrace_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  millrace_link_to_sdk(${name})
  # Hidden symbols are called as directly as a program's, and cannot clash with another plugin's.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # A missing symbol is a link error, except that a sanitizer's come from the program.
  if(NOT "${CMAKE_CXX_FLAGS}${MILLRACE_SANITIZE}" MATCHES "sanitize|address|thread")
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
