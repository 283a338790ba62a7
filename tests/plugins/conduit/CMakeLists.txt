find_package(nlohmann_json REQUIRED)

reeve_test(conduit DEPENDS nlohmann_json::nlohmann_json)
reeve_use_test_kit(conduit_test conduit)
