// Reports its start, its stop and each call of its bean. The context parameter `observer` is the Observer's address,
// and `label` tells this version from the others.

#include <cstdio>
#include <string>

#include <reeve/reeve.hpp>

#include "tests/server/deployment/module/observer.hpp"

namespace {

std::string report(const std::string& event) {
  void* observer = nullptr;
  std::sscanf(std::string{reeve::context_parameter("observer").value_or("")}.c_str(), "%p", &observer);
  std::string label{reeve::context_parameter("label").value_or("")};
  static_cast<Observer*>(observer)->reach(event + " " + label);
  return label;
}

}  // namespace

REEVE_MODULE(registry) {
  registry.on_start([] { report("start"); });
  registry.on_stop([] { report("stop"); });
  registry.bean("Service").method("label", [] { return report("call"); });
}
