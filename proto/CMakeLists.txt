file(GLOB schemas CONFIGURE_DEPENDS *.proto)
set(generated_root ${PROJECT_BINARY_DIR}/generated)
foreach(schema ${schemas})
  cmake_path(GET schema STEM name)
  list(APPEND generated ${generated_root}/proto/${name}.pb.cc ${generated_root}/proto/${name}.pb.h)
endforeach()
file(MAKE_DIRECTORY ${generated_root})
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${generated_root} ${schemas}
  DEPENDS ${schemas}
  COMMENT "Generating the protobuf messages")

# Linked into libmillrace alone, so that a process never holds two copies.
add_library(millrace_messages OBJECT ${generated})
set_target_properties(millrace_messages PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(millrace_messages PRIVATE -w -O2)
target_include_directories(millrace_messages SYSTEM PUBLIC ${generated_root})
target_link_libraries(millrace_messages PUBLIC protobuf::libprotobuf-lite)
