find_package(nlohmann_json REQUIRED)

reeve_add_module(conduit SOURCES conduit.cpp api.cpp article_lists.cpp articles.cpp comments.cpp profiles.cpp store.cpp
                                 users.cpp
                 APPLICATION ${application})
target_link_libraries(conduit PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(conduit PROPERTIES UNITY_BUILD ON)  # the JSON library's header is then compiled once
