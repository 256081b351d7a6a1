# Each NAME_fuzz.c is one libFuzzer program, with its first inputs in corpus/NAME.
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(target ${targets})
  get_filename_component(name ${target} NAME_WE)
  add_executable(${name} ${target})
  target_link_libraries(${name} PRIVATE penstock_core)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
