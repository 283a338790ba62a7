// `console` and `top`: the live views.

#include <unistd.h>

#include <cmath>
#include <thread>

#include <fmt/format.h>

#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/screen.hpp"
#include "server/cli/top_view.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

json::object open_console(const Command& command) {
  const std::uint16_t port = command.port().value_or(0);
  if (command.has("port") && command.has("close")) throw UsageError{"--port and --close contradict each other"};
  return ask(command.domain(), "/console", {{"port", port}, {"close", command.has("close")}});
}

std::string show_console_link(const json::object& reply) {
  if (!reply.contains("url"))
    return "The console's links and their sessions have ended, and the port that they opened is closed.\n";
  return fmt::format("Open this link within {} minutes. It signs in once.\n\n  {}\n", cell(reply.at("valid_minutes")),
                     cell(reply.at("url")));
}

/// Redraws the screen on a terminal. Otherwise it prints the frames one after another, and returns the last as the
/// verb's reply.
json::object watch_top(const Command& command) {
  const double seconds = command.number("interval", 3600).value_or(1);
  if (seconds < 0.05) throw UsageError{"--interval is at least 0.05 seconds"};
  const auto interval = std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::duration<double>{seconds});
  const bool is_live = !command.has("json") && ::isatty(STDOUT_FILENO) != 0;
  const double frames = command.number("frames", 1e9).value_or(is_live ? HUGE_VAL : 1);
  if (frames < 1 || frames != std::floor(frames)) throw UsageError{"--frames takes a whole number from 1"};
  if (frames > 1 && command.has("json")) throw UsageError{"--json prints one frame"};

  const deployment::DomainFolder domain = command.domain();
  json::object earlier = ask(domain, "/status");
  if (earlier.contains("error")) return earlier;
  std::optional<Screen> screen;
  if (is_live && !command.has("frames")) screen.emplace().draw(top_text(top_frame(earlier, earlier)));
  for (std::uint64_t shown = 1;; ++shown) {
    if (!screen) {
      std::this_thread::sleep_for(interval);
    } else if (!screen->stay_for(interval)) {
      return {{"text", ""}};
    }
    json::object status = ask(domain, "/status");
    if (status.contains("error")) return status;
    json::object frame = top_frame(earlier, status);
    if (static_cast<double>(shown) >= frames) return frame;
    screen ? screen->draw(top_text(frame)) : print(stdout, top_text(frame) + "\n");
    earlier = std::move(status);
  }
}

}  // namespace

std::vector<Verb> watching_verbs() {
  return {{"top",
           "",
           "Watch the work managers, busiest first; q ends it",
           {{"interval", "S", "seconds between frames; else 1"},
            {"frames", "N", "print so many frames one below the other, and end; off a terminal, 1"}},
           watch_top,
           top_text},
          {"console",
           "",
           "Open the admin port on loopback, and print a link that signs in to the console",
           {{"port", "N", "open this port; else config.xml's, or any free one"},
            {"close", "", "close it again, and end the links' sessions"}},
           open_console,
           show_console_link}};
}

}  // namespace reeve::cli
