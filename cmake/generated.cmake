# C made from src/: protobuf-c's messages, the embedded Lua and the embedded web console.
# The target is penstock_generated.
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

set(console_dir ${source_dir}/console)
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS RELATIVE ${console_dir}
     ${console_dir}/*.css ${console_dir}/*.html ${console_dir}/*.js ${console_dir}/*.svg)
list(TRANSFORM console_files PREPEND ${console_dir}/ OUTPUT_VARIABLE console_paths)
add_custom_command(OUTPUT ${generated_dir}/console/embedded.c
  COMMAND ${CMAKE_COMMAND} -DFROM=${console_dir} "-DFILES=${console_files}"
          -DTO=${generated_dir}/console/embedded.c -P ${CMAKE_CURRENT_LIST_DIR}/embed_console.cmake
  DEPENDS ${console_paths} ${CMAKE_CURRENT_LIST_DIR}/embed_console.cmake
  VERBATIM)

add_library(penstock_generated STATIC ${generated_sources} ${generated_dir}/queue/scripts.c
            ${generated_dir}/console/embedded.c)
target_include_directories(penstock_generated SYSTEM PUBLIC ${generated_dir})
target_include_directories(penstock_generated PRIVATE ${source_dir})
target_link_libraries(penstock_generated PUBLIC penstock_dependencies)
