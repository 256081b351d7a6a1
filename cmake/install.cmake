# What `cmake --install` copies, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})

install(TARGETS penstock)
install(FILES systemd/penstock.service DESTINATION lib/systemd/system)
install(FILES packaging/penstock.yaml DESTINATION ${share}/penstock)
install(DIRECTORY conf/examples monitoring DESTINATION ${share}/penstock PATTERN *.test.* EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES man/penstock.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completions/penstock.bash DESTINATION ${share}/bash-completion/completions
        RENAME penstock)
install(FILES completions/penstock.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES completions/_penstock DESTINATION ${share}/zsh/site-functions)

# Only the package writes to /etc, since only dpkg knows not to overwrite an operator's changes.
set(package_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES packaging/penstock.yaml DESTINATION /etc/penstock ${package_only})
install(FILES packaging/debian/environment DESTINATION /etc/penstock
        PERMISSIONS OWNER_READ OWNER_WRITE ${package_only})
# Under /usr, Debian's zsh looks here and not in site-functions.
install(FILES completions/_penstock DESTINATION ${share}/zsh/vendor-completions ${package_only})

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} penstock ALL /
                                 ${PROJECT_BINARY_DIR} penstock debian /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Penstock developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "push-delivery gateway with Google Cloud Pub/Sub's API")
set(CPACK_PACKAGE_DESCRIPTION
    "Penstock queues published messages in Redis, and POSTs each to an HTTPS\n\
endpoint as fast as that endpoint can take them, with retries and dead letters.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "ca-certificates, init-system-helpers (>= 1.52), passwd, redis-server (>= 5:7.0)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst postrm prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/${file})
endforeach()
include(CPack)
