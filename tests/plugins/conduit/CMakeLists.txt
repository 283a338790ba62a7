find_package(nlohmann_json REQUIRED)

reeve_test(conduit DEPENDS nlohmann_json::nlohmann_json)
reeve_use_test_kit(conduit_test conduit)
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}/tests CALL add_dependencies system_tests conduit_test)
