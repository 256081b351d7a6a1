# The libraries that Penstock links, as one target: penstock_dependencies.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
  hiredis json-c libcurl libevent_core libevent_extra libevent_openssl libnghttp2 libprotobuf-c
  libsystemd openssl yaml-0.1 zlib)

add_library(penstock_dependencies INTERFACE)
target_link_libraries(penstock_dependencies INTERFACE PkgConfig::libraries Threads::Threads m llhttp)

# Debian 12 ships llhttp as C sources; upstream installs a library.
find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp)
if(LLHTTP_SOURCES)
  add_library(llhttp STATIC ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c
                            ${LLHTTP_SOURCES}/llhttp.c)
  target_include_directories(llhttp SYSTEM PUBLIC /usr/share/include/llhttp)
endif()
