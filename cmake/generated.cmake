# C made from src/: protobuf-c's messages and the embedded Lua. The target is penstock_generated.
find_program(PROTOC protoc-c REQUIRED)

set(source_dir ${PROJECT_SOURCE_DIR}/src)
set(generated_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

file(GLOB_RECURSE protos CONFIGURE_DEPENDS ${source_dir}/*.proto)
foreach(proto ${protos})
  file(RELATIVE_PATH name ${source_dir} ${proto})
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated_dir}/${name})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
    COMMAND ${PROTOC} --proto_path=${source_dir} --c_out=${generated_dir} ${proto}
    DEPENDS ${protos})
  list(APPEND generated_sources ${stem}.c)
endforeach()

file(GLOB_RECURSE lua CONFIGURE_DEPENDS ${source_dir}/queue/lua/*.lua)
add_custom_command(OUTPUT ${generated_dir}/queue/scripts.c ${generated_dir}/queue/scripts.h
  COMMAND ${CMAKE_COMMAND} -DFROM=${source_dir}/queue/lua -DTO=${generated_dir}/queue/scripts
          -P ${CMAKE_CURRENT_LIST_DIR}/embed_lua.cmake
  DEPENDS ${lua} ${CMAKE_CURRENT_LIST_DIR}/embed_lua.cmake)

add_library(penstock_generated STATIC ${generated_sources} ${generated_dir}/queue/scripts.c)
target_include_directories(penstock_generated SYSTEM PUBLIC ${generated_dir})
target_include_directories(penstock_generated PRIVATE ${source_dir})
target_link_libraries(penstock_generated PUBLIC penstock_dependencies)
