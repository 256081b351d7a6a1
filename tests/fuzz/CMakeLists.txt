# Each NAME_fuzz.c is one program, with its first inputs in corpus/NAME. With PENSTOCK_FUZZ it is
# a libFuzzer; otherwise it is a test that replays those inputs.
add_library(fuzz_support STATIC support/properties.c)
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC penstock_core)
if(PENSTOCK_FUZZ)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE support/replay.c)
endif()

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(target ${targets})
  get_filename_component(name ${target} NAME_WE)
  string(REPLACE _fuzz "" corpus ${name})
  add_executable(${name} ${target})
  target_link_libraries(${name} PRIVATE fuzz_support)
  add_test(NAME ${name} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${corpus})
endforeach()

target_link_options(config_fuzz PRIVATE -Wl,--wrap=files_resolve)
