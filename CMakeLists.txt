cmake_minimum_required(VERSION 3.22)
project(penstock VERSION 0.2.0 LANGUAGES C)

option(PENSTOCK_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)
option(PENSTOCK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PENSTOCK_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(PENSTOCK_TESTS "Build the tests" OFF)
option(PENSTOCK_WERROR "Treat warnings in src/ as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Not for the tests, whose many programs would each pay for it. Clang would need further tools.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT PENSTOCK_TESTS)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ON)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE PENSTOCK_VERSION="${PROJECT_VERSION}")
add_compile_options(-fstack-protector-strong)
add_compile_options(-fno-strict-aliasing) # messages' fields are also written through descriptors
add_link_options(-Wl,-z,relro,-z,now)
if(PENSTOCK_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(PENSTOCK_SANITIZE_THREADS)
  add_compile_options(-O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(PENSTOCK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/dependencies.cmake)
include(cmake/generated.cmake)

set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
             $<$<BOOL:${PENSTOCK_WERROR}>:-Werror>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(penstock_core STATIC ${sources})
target_include_directories(penstock_core PUBLIC src)
target_compile_options(penstock_core PRIVATE ${warnings})
target_link_libraries(penstock_core PUBLIC penstock_generated penstock_dependencies)

add_executable(penstock src/cli/main.c)
target_compile_options(penstock PRIVATE ${warnings})
target_link_libraries(penstock PRIVATE penstock_core)

include(cmake/install.cmake)

if(PENSTOCK_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/e2e)
endif()
if(PENSTOCK_TESTS OR PENSTOCK_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
