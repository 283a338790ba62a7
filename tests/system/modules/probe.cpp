#include "tests/system/modules/probe.hpp"

REEVE_MODULE(registry) {
  Actions actions = web_actions();
  actions.merge(reply_actions());
  actions.merge(greed_actions());
  actions.merge(work_actions());
  actions.merge(resource_actions());
  actions.merge(fault_actions());
  const auto serve = [actions](reeve::Request& request, reeve::Response& response) {
    const auto action = actions.find(request.path().substr(request.path().rfind('/') + 1));
    response.write(action != actions.end() ? action->second({request, response})
                                           : actions.at("echo")({request, response}));
  };
  const char* name = std::getenv("REEVE_TEST_SERVLET");  // for descriptors that are not ours to change
  registry.servlet(name != nullptr ? name : "Probe", "/*", serve);

  registry.on_stop([] {
    if (!setting("hooks").empty()) tell("stop " + setting("version"));
    if (!setting("stop_sql").empty()) reeve::lookup<reeve::DataSource>("Db").lease().execute(setting("stop_sql"));
  });
  registry.on_start([] {
    start_timers();
    start_listeners();
    if (setting("hooks") == "tell") tell("start " + setting("version"));
    if (setting("hooks") == "hold") hold_at_latch("start");
    if (setting("hooks") == "throw") throw std::runtime_error{"no licence"};
    crash(setting("hooks"));
  });
}
