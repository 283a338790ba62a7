// Measures the embedded message store, and prints one JSON line.
//
//   queue_bench [FOLDER]    FOLDER is on the disk to be measured; the default is the current one
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include "server/resources/messaging/sqlite_store.hpp"
#include "server/sqlite/sqlite.hpp"
#include "server/support/errors.hpp"

namespace reeve::resources {
namespace {

constexpr std::size_t senders = 16;
constexpr std::size_t body_size = 256;
constexpr std::size_t backlog = 1'000'000;

/// Calls per second, over two seconds.
double rate_of(std::size_t threads, const std::function<void()>& action) {
  std::atomic<std::size_t> calls{0};
  const TimePoint start = Clock::now();
  std::vector<std::jthread> running(threads);
  for (auto& thread : running) {
    thread = std::jthread{[&] {
      for (; Clock::now() < start + std::chrono::seconds{2}; ++calls) action();
    }};
  }
  running.clear();
  return static_cast<double>(calls) / to_seconds(Clock::now() - start);
}

double resident_mib() {
  double size = 0;
  double resident = 0;
  std::ifstream{"/proc/self/statm"} >> size >> resident;
  return resident * static_cast<double>(::sysconf(_SC_PAGESIZE)) / (1 << 20);
}

/// The least that SQLite can do for a durable message: one row, in one table, in a commit of its own.
double one_commit_each(const std::filesystem::path& file, const std::string& body) {
  sqlite::Database database{file, {"baseline", 1, 1, "CREATE TABLE messages (body BLOB)"}};
  return rate_of(1, [&] {
    database.transact(sqlite::Durability::power_loss,
                      [&] { database.run("INSERT INTO messages VALUES (?)", sqlite::Bytes{body}); });
  });
}

void measure(const std::filesystem::path& folder) {
  const OutgoingMessage message{std::string(body_size, 'x'), {}};
  const double baseline = one_commit_each(folder / "baseline.db", message.body);

  const double resident_before = resident_mib();
  const auto store = open_sqlite_message_store(folder / "queues.db");
  store->configure({{.name = "shared"}, {.name = "deep"}});
  const double shared = rate_of(senders, [&] { store->send("shared", {&message, 1}); });

  const std::vector batch(1000, message);
  for (std::size_t sent = 0; sent < backlog; sent += batch.size()) store->send("deep", batch);
  const auto subscription = store->subscribe("deep", "", false, [] {});
  const double consumed = rate_of(1, [&] {
    if (const auto delivery = subscription->take("shop")) subscription->acknowledge(*delivery);
  });

  fmt::print(R"({{"senders": {}, "body_bytes": {}, "one_commit_each_per_s": {:.0f}, "sends_per_s": {:.0f}, )"
             R"("ratio": {:.2f}, "backlog": {}, "rss_growth_mib": {:.1f}, "one_consumer_per_s": {:.0f}}})"
             "\n",
             senders, body_size, baseline, shared, shared / baseline, backlog, resident_mib() - resident_before,
             consumed);
}

}  // namespace
}  // namespace reeve::resources

int main(int argc, char** argv) try {
  std::string folder = std::filesystem::path{argc > 1 ? argv[1] : "."} / "queue-bench-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) reeve::throw_errno("cannot create " + folder);
  reeve::resources::measure(folder);
  std::filesystem::remove_all(folder);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "queue_bench: %s\n", error.what());
  return 1;
}
