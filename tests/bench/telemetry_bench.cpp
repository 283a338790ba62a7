// Times all that a request does for its ids and its metrics while tracing is off, and prints the nanoseconds for each.

#include <array>
#include <chrono>
#include <cstdio>

#include "server/containers/web/request_telemetry.hpp"
#include "server/containers/web/web_module.hpp"
#include "server/tracing/tracer.hpp"

int main() {
  using namespace reeve;
  constexpr int requests = 2'000'000;
  constexpr std::array<http::Header, 3> headers{{{"Host", "localhost"}, {"Accept", "*/*"}, {"User-Agent", "wrk"}}};
  const http::Request head{.method = "GET", .path = "/quick/work", .headers = headers};
  const containers::Servlet servlet{.descriptor = {.name = "Workload"}};
  tracing::Tracer tracer;
  metrics::ReplyMetrics replies;
  const containers::WebTelemetry outputs{.tracer = &tracer, .replies = &replies};

  const TimePoint began = Clock::now();
  for (int count = 0; count < requests; ++count) {
    containers::RequestTelemetry telemetry{outputs, head};
    telemetry.note_route("/quick", &servlet);
    {
      const CallScope task{telemetry.context_for(), "quick", "default"};
      telemetry.keep_log_fields();
    }
    const CallScope end{telemetry.context_for(), "", ""};
    telemetry.finish({.status = 200, .application = "quick"});
  }
  const std::chrono::duration<double, std::nano> took = Clock::now() - began;
  if (replies.read().at(0).durations.count() != requests) return 1;
  std::printf("%f\n", took.count() / requests);
}
