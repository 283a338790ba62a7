# Runs at install time, because the unit holds absolute paths and `cmake --install --prefix` comes after configuring.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(REGEX REPLACE "/$" "" prefix "${prefix}")
if(prefix MATCHES "[\"'\\$]")
  message(FATAL_ERROR "systemd cannot run a program under ${prefix}: choose a prefix without quotes, \\ or $")
endif()
string(REPLACE "%" "%%" PREFIX "${prefix}")

set(unit "${prefix}/lib/systemd/system/reeve.service")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
get_filename_component(folder "$ENV{DESTDIR}${unit}" DIRECTORY)
file(MAKE_DIRECTORY "${folder}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/../../config/systemd/reeve.service.in" "$ENV{DESTDIR}${unit}" @ONLY
               NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
