#include "server/resources/passivation/state_file.hpp"

#include <array>
#include <chrono>
#include <utility>

namespace reeve::resources {
namespace {

// Times are nanoseconds since 1970 by StateFile::now(). The table `clock` has at most one row, which says how far the
// system's clock is ahead of that.
constexpr const char* state_schema = R"(
  CREATE TABLE states (application TEXT, kind TEXT, id TEXT, last_used INTEGER, bytes BLOB,
                       PRIMARY KEY (application, kind, id));
  CREATE INDEX states_by_age ON states (application, kind, last_used);
  CREATE TABLE clock (id INTEGER PRIMARY KEY, system_clock_lead INTEGER);
)";
constexpr std::array state_upgrades{"CREATE TABLE clock (id INTEGER PRIMARY KEY, system_clock_lead INTEGER)"};
constexpr sqlite::Format state_format{"state store", 0x52767374, 2, state_schema, state_upgrades};

}  // namespace

/// Waits in line, and gives the calling thread the database for as long as it lives. A plain mutex would not do: a
/// thread that unlocks it and locks it again at once can keep the others out for seconds.
class StateFile::Turn {
 public:
  explicit Turn(StateFile& file) : file_(file) {
    const Lock lock{file_.mutex_};
    const std::uint64_t ticket = file_.next_ticket_++;
    while (file_.current_ticket_ != ticket) file_.turn_ended_.wait(file_.mutex_);
  }
  ~Turn() {
    const Lock lock{file_.mutex_};
    ++file_.current_ticket_;
    file_.turn_ended_.notify_all();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  StateFile& file_;
};

StateFile::StateFile(const std::filesystem::path& path, WallClock system_clock)
    : system_clock_(std::move(system_clock)), database_(path, state_format) {
  if (auto row = database_.query("SELECT system_clock_lead FROM clock"); row.step()) {
    recorded_lead_ = Duration{row.integer(0)};
  }
  opened_at_steady_ = Clock::now();
  opened_at_ = system_clock_() - recorded_lead_;
}

void StateFile::check(const std::filesystem::path& path) { sqlite::Database::check(path, state_format); }

void StateFile::read(const Work& work) {
  const Turn turn{*this};
  work(database_);
}

void StateFile::write(const Work& work) {
  const Turn turn{*this};
  const Duration lead = has_clock_been_set() ? system_clock_lead() : recorded_lead_;
  database_.transact(sqlite::Durability::power_loss, [&] {
    work(database_);
    if (lead != recorded_lead_) database_.run("REPLACE INTO clock VALUES (1, ?)", std::int64_t{lead.count()});
  });
  recorded_lead_ = lead;
}

void StateFile::record_clock() {
  write([](sqlite::Database& /*database*/) {});  // a transaction that changes nothing does not touch the disk
}

bool StateFile::has_clock_been_set() const {
  return std::chrono::abs(system_clock_lead() - recorded_lead_) > std::chrono::seconds{1};
}

}  // namespace reeve::resources
