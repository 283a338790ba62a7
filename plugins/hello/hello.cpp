// The smallest useful application. It needs no descriptor.

#include <string>

#include <reeve/reeve.hpp>

REEVE_MODULE(registry) {
  registry.servlet("Hello", "/", [](reeve::Request& request, reeve::Response& response) {
    response.write("Hello, " + std::string{request.parameter("name").value_or("World")} + "!\n");
  });
}
