// The module around each of the other files here, which define use_library(). They do not include the SDK, so that the
// tests compile it only once.

#include <string>

#include <reeve/reeve.hpp>

/// Returns "ok" if the library has worked, or else what it gave.
std::string use_library();

REEVE_MODULE(registry) {
  registry.servlet("Use", "/", [](reeve::Request&, reeve::Response& response) {
    response.write(use_library() + " " + std::string{reeve::context_parameter("version").value_or("")});
  });
}
