# `cmake --install` and the Debian package. modules/sdk installs its own files.
#
# The layout under the prefix is fixed, because `reeve new` and the SDK's packages find their way by relative paths.

# What the binary can say about itself is taken from it.
set(generated ${PROJECT_BINARY_DIR}/package)
set(scripts ${PROJECT_SOURCE_DIR}/scripts/package)
add_custom_command(OUTPUT ${generated}/reeve.1 ${generated}/reeve.bash ${generated}/domain/config/config.xml
                   DEPENDS reeve ${scripts}/describe-verbs ${scripts}/reeve.1.in ${scripts}/completion.sh
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${generated}/domain
                   COMMAND reeve init ${generated}/domain > /dev/null
                   COMMAND ${scripts}/describe-verbs $<TARGET_FILE:reeve> ${generated}
                   COMMENT "Generating the default domain, the man page and the completion" VERBATIM)
add_custom_target(package_files ALL DEPENDS ${generated}/reeve.1)
if(TARGET system_tests)
  add_dependencies(system_tests package_files)
endif()

install(TARGETS reeve reeve-host DESTINATION bin)  # the server looks for the host program beside itself
install(DIRECTORY ${generated}/domain DESTINATION share/reeve)
install(FILES ${generated}/reeve.1 DESTINATION share/man/man1)
install(FILES ${generated}/reeve.bash DESTINATION share/bash-completion/completions RENAME reeve)
install(DIRECTORY docs/ DESTINATION share/doc/reeve)
# Chart.js is built into the console, and its licence asks that its notice goes along.
install(FILES /usr/share/doc/libjs-chart.js/copyright DESTINATION share/doc/reeve RENAME chart.js.copyright OPTIONAL)
# The same holds for cpp-jwt and protozero, which are built into the server.
install(FILES /usr/share/doc/libcpp-jwt-dev/copyright DESTINATION share/doc/reeve RENAME cpp-jwt.copyright OPTIONAL)
install(FILES /usr/share/doc/libprotozero-dev/copyright DESTINATION share/doc/reeve RENAME protozero.copyright OPTIONAL)
install(DIRECTORY config/prometheus DESTINATION share/reeve)
install(FILES config/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME reeve.conf)
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/InstallUnit.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
# With DESTDIR the unit is written for /usr, and not for the folder in which the package is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Reeve project")
set(CPACK_PACKAGE_DESCRIPTION "Reeve loads applications as shared libraries and runs their requests, messages,
timers and tasks under work managers. This package has the server and the SDK.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The four libraries are loaded on demand, so dpkg-shlibdeps does not find them. tzdata has the timers' zones.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libarchive13, libcurl4, libpq5, tzdata, zlib1g, systemd | systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, cmake, bash-completion")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/config/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
