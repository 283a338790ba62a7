// A queued job whose progress a page shows live. Each step of the job is a message, so after a redeploy the new version
// takes the next step. The page's event stream is in a group, so it stays open and hears that version too.

#include <chrono>
#include <string>
#include <string_view>
#include <thread>

#include <reeve/reeve.hpp>

namespace {

constexpr int percent_in_a_step = 5;

void queue_step(std::string_view job, int percent) {
  reeve::lookup<reeve::Queue>("jms/jobs").send(std::to_string(percent), {{"job", std::string{job}}});
}

void take_step(const reeve::Message& step) {
  const std::string job{step.property("job").value_or("")};
  const int percent = std::stoi(step.body()) + percent_in_a_step;
  std::this_thread::sleep_for(std::chrono::milliseconds{250});  // stands for the real work
  reeve::broadcast("job " + job, std::to_string(percent), {.name = "progress"});
  if (percent < 100) queue_step(job, percent);
}

}  // namespace

REEVE_MODULE(registry) {
  registry.put("/jobs/{id}", [](reeve::Request& request, reeve::Response& response) {
    queue_step(std::to_string(request.path_parameter<unsigned>("id")), 0);
    response.set_status(202);
  });

  registry.get("/jobs/{id}/events", [](reeve::Request& request, reeve::Response& response) {
    const auto id = request.path_parameter<unsigned>("id");
    response.event_stream().join("job " + std::to_string(id));
  });

  registry.on_start(
      [] { reeve::lookup<reeve::Queue>("jms/jobs").listen(reeve::lookup<reeve::WorkManager>("default"), take_step); });
}
