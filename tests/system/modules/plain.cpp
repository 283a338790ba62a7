// Counts its calls in a static of an inline function, which plain g++ makes a GNU unique symbol.

#include <atomic>
#include <string>

#include <reeve/reeve.hpp>

inline int count_call() {
  static std::atomic<int> calls{0};
  return ++calls;
}

REEVE_MODULE(registry) {
  registry.servlet("Plain", "/*", [](reeve::Request& /*request*/, reeve::Response& response) {
    response.write("version " + std::to_string(VERSION) + " call " + std::to_string(count_call()));
  });
}
