// What the cluster's tests deploy on each member. The context parameter `member` tells the copies apart.

#include <fcntl.h>

#include <cstdlib>
#include <map>
#include <vector>

#include "tests/system/modules/latch.hpp"

namespace {

/// One line for each message, in a file that outlives a kill.
void note_handled(const std::string& line) {
  const int file = ::open(setting("ledger").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  const bool written = ::write(file, line.data(), line.size()) == static_cast<ssize_t>(line.size());
  ::close(file);
  if (!written) throw std::runtime_error{"the ledger cannot be written"};
}

void consume(const reeve::Message& message) {
  if (message.property("report")) {
    std::string properties;
    for (const auto& [name, value] : message.properties()) properties += " " + name + "=" + value;
    tell(message.id() + properties);
  }
  if (message.body() == "abort" || message.body() == "_exit") hold_at_latch("poison");
  if (message.body() == "abort") std::abort();
  if (message.body() == "_exit") ::_exit(1);
  if (message.body().starts_with("wait")) hold_at_latch("in " + std::to_string(::getpid()));
  if (message.body().starts_with("hold")) hold_at_latch(setting("member"));
  note_handled(setting("member") + " " + message.body() + std::string{message.property("colour").value_or("")} + "\n");
}

std::string work(std::string_view argument, const std::stop_token& token) {
  if (argument == "hold") hold_at_latch(setting("member"));
  if (argument == "throw") throw std::runtime_error{"told to throw"};
  if (argument == "large") return std::string(std::size_t{2} << 20U, 'x');
  if (argument == "until-released") {
    tell("waiting " + setting("member"));
    wait_for_release(token);
    tell("released " + setting("member"));
  }
  const auto caller = reeve::current_caller();
  return std::string{argument} + " on " + setting("member") + " under " + reeve::current_work_manager() +
         (caller ? " for " + caller->user : "");
}

class Orders {
 public:
  void service(reeve::Request& request, reeve::Response& response) {
    try {
      response.write(answer(request));
    } catch (const reeve::Rejected& error) {
      response.write(std::string{"rejected: "} + error.what());
    } catch (const reeve::Error& error) {
      response.write(std::string{"error: "} + error.what());
    }
  }

 private:
  static std::string name_of(reeve::WorkStatus status) {
    return std::array{"accepted", "rejected", "started", "completed"}.at(static_cast<std::size_t>(status));
  }

  std::string answer(reeve::Request& request) {
    const auto given = [&request](std::string_view name) { return std::string{request.parameter(name).value_or("")}; };
    const std::string action = given("do");
    if (action == "send") {
      reeve::lookup<reeve::Queue>(given("to")).send(given("body"));
      return "sent";
    }
    if (action == "publish") {
      reeve::lookup<reeve::Topic>(given("to")).send(given("body"));
      return "sent";
    }
    if (action == "release") item(given("item")).release();
    if (action == "release" || action == "status") return name_of(item(given("item")).status());
    if (action == "get") return item(given("item")).get();

    const auto listener = [name = given("item")](const reeve::WorkEvent& event) {
      if (!name.empty()) tell(name + " " + name_of(event.status));
    };
    const std::string kind = given("kind").empty() ? "work" : given("kind");
    const std::string argument = request.body().empty() ? given("argument") : std::string{request.body()};
    const reeve::RemoteWorkItem made =
        given("beside").empty() ? reeve::lookup<reeve::WorkManager>("jobs").schedule_remote(kind, argument, listener)
                                : item(given("beside")).pinned_work_manager().schedule_remote(kind, argument, listener);
    if (action == "run") return made.get();
    const std::lock_guard lock{mutex_};
    items_.insert_or_assign(given("item"), made);
    return made.member();
  }

  reeve::RemoteWorkItem item(const std::string& name) {
    const std::lock_guard lock{mutex_};
    return items_.at(name);
  }

  std::mutex mutex_;
  std::map<std::string, reeve::RemoteWorkItem> items_;
};

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet<Orders>("Orders").at("/*");
  registry.remote_work("work", work);
  registry.on_start([] {
    if (setting("listen").empty()) return;
    reeve::lookup<reeve::Queue>(setting("listen")).listen(reeve::lookup<reeve::WorkManager>("jobs"), consume);
  });
}
