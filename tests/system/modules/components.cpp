// Beans for the system tests. Context parameters add those that need a declaration.

#include <fcntl.h>

#include "tests/system/modules/latch.hpp"

namespace {

class Greeter {
 public:
  explicit Greeter(std::string greeting) : greeting_(std::move(greeting)) {}

  std::string greet(std::string_view name) const { return greeting_ + ", " + std::string{name}; }

 private:
  std::string greeting_;
};

/// Two calls at once would lose a count, and ThreadSanitizer would see them.
class Counter {
 public:
  std::string add() { return std::to_string(++count_); }

  /// Has passivate() "throw" or "hang" from now on.
  void spoil(std::string_view fault) { fault_ = fault; }

  std::string passivate() const {
    if (fault_ == "throw") throw std::runtime_error{"it is spoilt"};
    if (fault_ == "hang") hold_at_latch("passivate");
    return std::to_string(count_);
  }
  void activate(std::string_view saved) { count_ = std::stoi(std::string{saved}); }

 private:
  int count_ = 0;
  std::string fault_;
};

/// The file outlives the server, however that ends.
void append_to_journal(const std::string& line) {
  const int file = ::open(setting("journal").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  const bool written = ::write(file, line.data(), line.size()) > 0;
  ::close(file);
  if (!written) throw std::runtime_error{"cannot write the journal"};
}

void consume(const reeve::Message& message) {
  if (message.body() == "poison" && setting("consumer") != "mended") {
    tell("poison " + std::to_string(message.delivery_count()));
    throw std::runtime_error{"this is poison"};
  }
  if (setting("consumer") == "journal") {
    append_to_journal(message.body() + "\n");
  } else {
    hold_at_latch(message.body() + std::string{message.property("suffix").value_or("")});
  }
}

void feed(const reeve::Config& config, const reeve::Endpoint& endpoint, const std::stop_token& token) {
  for (int index = 0; index < std::stoi(std::string{config.parameter("count").value_or("0")}); ++index) {
    endpoint.deliver("fed" + std::to_string(index));
    tell("delivered " + std::to_string(index));
  }
  wait_for_release(token);
}

}  // namespace

REEVE_MODULE(registry) {
  registry.bean("Service")
      .method("wm", reeve::current_work_manager)
      .method("echo", [](std::string_view bytes) { return std::string{bytes}; })
      .method("hold", hold_at_latch)
      .method("throw", [] { throw std::runtime_error{"the bean's own failure"}; });
  registry.bean<Counter>("Counter").method("add", &Counter::add).method("spoil", &Counter::spoil);
  if (!setting("greeter").empty())
    registry.bean<Greeter>("Greeter", reeve::inject<std::string>("greeting")).method("greet", &Greeter::greet);
  if (setting("consumer").empty()) return;
  registry.message_driven("Consumer", consume);
  registry.adapter("Feeder", feed);
}
