reeve_library(cli PUBLIC reeve_daemon PRIVATE Boost::program_options)
reeve_embed(reeve_cli default_domain ${PROJECT_SOURCE_DIR}/config config.xml jdbc/orders-jdbc.xml jms/orders-jms.xml)
reeve_embed(reeve_cli project_template ${CMAKE_CURRENT_SOURCE_DIR}/project
            CMakeLists.txt.in application.cpp.in application_test.cpp.in WEB-INF/weblogic.xml.in)

add_executable(reeve main.cpp)
add_executable(reeve::server ALIAS reeve)
target_link_libraries(reeve PRIVATE reeve_cli)
add_dependencies(reeve reeve-host)
