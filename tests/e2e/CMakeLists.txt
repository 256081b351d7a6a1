# Each NAME.test.js is one test, in a network namespace of its own.

# These start first, longest first, so that none is left running by itself at the end.
set(slowest
  fleet faults console redis takeover crashes cluster retries memory grpc-protocol http cli
  redis-set-ups replicas resharding recipes push handover status limits install)
# These measure time, so they run last and alone.
set(alone isolation overshoot)

file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.test.js)
foreach(file ${files})
  add_test(NAME ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -E env PENSTOCK_BINARY=$<TARGET_FILE:penstock>
            PENSTOCK_OPTIMISED_BINARY=build/penstock
            scripts/isolated node --test --test-reporter=spec tests/e2e/${file})

  string(REPLACE .test.js "" name ${file})
  list(FIND slowest ${name} rank)
  if(name IN_LIST alone)
    set_tests_properties(${file} PROPERTIES COST -1 RUN_SERIAL ON)
  elseif(rank GREATER -1)
    math(EXPR cost "1000 - ${rank}")
    set_tests_properties(${file} PROPERTIES COST ${cost})
  endif()
endforeach()
