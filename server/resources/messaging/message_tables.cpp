#include "server/resources/messaging/message_tables.hpp"

#include <array>
#include <charconv>
#include <utility>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

// In the file, a subscription is called a lane. `due` is 0 for a message that is ready, -1 for one in flight, and
// otherwise the time when its delay ends. Contents and entries are separate tables, so that a delivery does not rewrite
// the body.
//
// `excused` and `suspicions` are a CrashRecord. `application` and `alone` describe the delivery of a message in flight.
constexpr const char* message_schema = R"(
  CREATE TABLE lanes (id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT, subscription TEXT, durable INTEGER);
  CREATE TABLE paused (destination TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE contents (seq INTEGER PRIMARY KEY, id TEXT, properties BLOB, body BLOB, context BLOB DEFAULT '');
  CREATE TABLE entries (lane INTEGER, due INTEGER, seq INTEGER, deliveries INTEGER, size INTEGER,
                        excused INTEGER DEFAULT 0, suspicions INTEGER DEFAULT 0, application TEXT DEFAULT '',
                        alone INTEGER DEFAULT 0, PRIMARY KEY (lane, due, seq)) WITHOUT ROWID;
)";

constexpr std::array<const char*, 2> message_upgrades{R"(
  ALTER TABLE entries ADD COLUMN excused INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN suspicions INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN application TEXT DEFAULT '';
  ALTER TABLE entries ADD COLUMN alone INTEGER DEFAULT 0;
)",
                                                      "ALTER TABLE contents ADD COLUMN context BLOB DEFAULT '';"};

constexpr sqlite::Format message_format{"message store", 0x52766d73, 3, message_schema, message_upgrades};

/// A batch of a purge ends once it has this many bytes, because other destinations wait for its transaction.
constexpr std::int64_t purge_batch_bytes = std::int64_t{1} << 20;

CrashRecord crash_record_at(const sqlite::Query& row, int column) {
  return {static_cast<std::uint32_t>(row.integer(column)), static_cast<std::uint32_t>(row.integer(column + 1))};
}

/// Each name and value as LENGTH:BYTES.
std::string encode_properties(const MessageProperties& properties) {
  std::string encoded;
  for (const auto& [name, value] : properties) {
    encoded += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  }
  return encoded;
}

MessageProperties decode_properties(std::string_view encoded) {
  const auto next = [&encoded] {
    std::size_t size = 0;
    const std::size_t start = std::from_chars(encoded.begin(), encoded.end(), size).ptr - encoded.begin() + 1;
    if (start > encoded.size() || size > encoded.size() - start) throw sqlite::Error{"a stored message is damaged"};
    std::string field{encoded.substr(start, size)};
    encoded.remove_prefix(start + size);
    return field;
  };
  MessageProperties properties;
  while (!encoded.empty()) {
    std::string name = next();
    properties.emplace(std::move(name), next());
  }
  return properties;
}

}  // namespace

std::uint64_t size_of(const std::string& body, const MessageProperties& properties) {
  std::uint64_t size = body.size();
  for (const auto& [name, value] : properties) size += name.size() + value.size();
  return size;
}

MessageTables::MessageTables(const std::filesystem::path& file) : database_(file, message_format) {}

void MessageTables::check(const std::filesystem::path& file) { sqlite::Database::check(file, message_format); }

std::vector<MessageTables::StoredSubscription> MessageTables::load(const CrashReport& crash) {
  std::vector<StoredSubscription> subscriptions;
  for (auto row = database_.query("SELECT id, destination, subscription, durable FROM lanes"); row.step();) {
    subscriptions.push_back(
        {row.integer(0), std::string{row.bytes(1)}, std::string{row.bytes(2)}, row.integer(3) != 0, {}});
  }
  for (auto& subscription : subscriptions) {
    put_back_interrupted(subscription.id, crash);
    auto sums =
        database_.query("SELECT sum(due = 0), sum(due > 0), sum(size) FROM entries WHERE lane = ?", subscription.id);
    sums.step();
    subscription.backlog.depth = sums.integer(0);
    subscription.backlog.delayed = sums.integer(1);
    subscription.backlog.bytes = sums.integer(2);
  }
  return subscriptions;
}

void MessageTables::put_back_interrupted(std::int64_t subscription, const CrashReport& crash) {
  std::vector<std::pair<Receipt, CrashRecord>> interrupted;
  for (auto row = database_.query("SELECT seq, id, application, alone, excused, suspicions FROM entries "
                                  "JOIN contents USING (seq) WHERE lane = ? AND due = -1",
                                  subscription);
       row.step();) {
    const Blame blame = blame_for(crash, {row.bytes(1), row.bytes(2), row.integer(3) != 0});
    interrupted.emplace_back(Receipt{row.integer(0)}, after_crash(crash_record_at(row, 4), blame));
  }
  for (const auto& [receipt, crashes] : interrupted) put_back(subscription, receipt, std::nullopt, crashes);
}

std::int64_t MessageTables::add_subscription(const std::string& destination, const std::string& subscription_name,
                                             bool durable) {
  database_.run("INSERT INTO lanes VALUES (NULL, ?, ?, ?)", destination, subscription_name, durable ? 1 : 0);
  return database_.last_row_id();
}

void MessageTables::set_durable(std::int64_t subscription, bool durable) {
  database_.run("UPDATE lanes SET durable = ? WHERE id = ?", durable ? 1 : 0, subscription);
}

bool MessageTables::purge_subscription(std::int64_t subscription) {
  std::vector<std::pair<std::int64_t, std::int64_t>> keys;
  std::int64_t bytes = 0;
  for (auto row = database_.query("SELECT due, seq, size FROM entries WHERE lane = ? LIMIT 1000", subscription);
       bytes < purge_batch_bytes && row.step();) {
    keys.emplace_back(row.integer(0), row.integer(1));
    bytes += row.integer(2);
  }
  for (const auto& [due, seq] : keys) {
    database_.run("DELETE FROM entries WHERE lane = ? AND due = ? AND seq = ?", subscription, due, seq);
    database_.run("DELETE FROM contents WHERE seq = ?", seq);
  }
  if (keys.empty()) database_.run("DELETE FROM lanes WHERE id = ?", subscription);
  return keys.empty();
}

std::vector<std::string> MessageTables::paused_destinations() {
  std::vector<std::string> names;
  for (auto row = database_.query("SELECT destination FROM paused"); row.step();) names.emplace_back(row.bytes(0));
  return names;
}

void MessageTables::set_paused(const std::string& destination, bool paused) {
  database_.run(paused ? "INSERT OR IGNORE INTO paused VALUES (?)" : "DELETE FROM paused WHERE destination = ?",
                destination);
}

void MessageTables::append(std::int64_t subscription, const std::string& id, const std::string& body,
                           const MessageProperties& properties, const std::string& context) {
  database_.run("INSERT INTO contents VALUES (NULL, ?, ?, ?, ?)", id, sqlite::Bytes{encode_properties(properties)},
                sqlite::Bytes{body}, sqlite::Bytes{context});
  database_.run("INSERT INTO entries (lane, due, seq, deliveries, size) VALUES (?, 0, ?, 0, ?)", subscription,
                database_.last_row_id(), static_cast<std::int64_t>(size_of(body, properties)));
}

std::optional<Delivery> MessageTables::take(std::int64_t subscription, const std::string& application) {
  Delivery delivery;
  {
    auto row = database_.query(
        "SELECT seq, deliveries, id, properties, body, excused, suspicions, context "
        "FROM entries JOIN contents USING (seq) WHERE lane = ? AND due = 0 ORDER BY seq LIMIT 1",
        subscription);
    if (!row.step()) return std::nullopt;
    delivery.receipt.number = row.integer(0);
    delivery.crashes = crash_record_at(row, 5);
    delivery.message = {std::string{row.bytes(2)}, std::string{row.bytes(4)}, decode_properties(row.bytes(3)),
                        static_cast<std::uint32_t>(row.integer(1) + 1), std::string{row.bytes(7)}};
  }
  database_.run(
      "UPDATE entries SET due = -1, deliveries = deliveries + 1, application = ?, alone = 0 "
      "WHERE lane = ? AND due = 0 AND seq = ?",
      application, subscription, delivery.receipt.number);
  return delivery;
}

void MessageTables::set_alone(std::int64_t subscription, Receipt receipt, bool alone) {
  database_.run("UPDATE entries SET alone = ? WHERE lane = ? AND due = -1 AND seq = ?", alone ? 1 : 0, subscription,
                receipt.number);
}

bool MessageTables::erase(std::int64_t subscription, Receipt receipt) {
  if (database_.run("DELETE FROM entries WHERE lane = ? AND due = -1 AND seq = ?", subscription, receipt.number) == 0)
    return false;
  database_.run("DELETE FROM contents WHERE seq = ?", receipt.number);
  return true;
}

bool MessageTables::put_back(std::int64_t subscription, Receipt receipt, std::optional<WallTime> due,
                             const CrashRecord& crashes) {
  return database_.run(
             "UPDATE entries SET due = ?, excused = ?, suspicions = ? WHERE lane = ? AND due = -1 AND seq = ?",
             due ? to_stored(*due) : 0, crashes.excused, crashes.suspicions, subscription, receipt.number) != 0;
}

std::uint64_t MessageTables::make_due_ready(std::int64_t subscription, WallTime now) {
  std::vector<std::pair<std::int64_t, std::int64_t>> keys;
  const std::int64_t until = to_stored(now);
  for (auto row = database_.query("SELECT due, seq FROM entries WHERE lane = ? AND due BETWEEN 1 AND ? LIMIT 256",
                                  subscription, until);
       row.step();) {
    keys.emplace_back(row.integer(0), row.integer(1));
  }
  for (const auto& [due, seq] : keys) {
    database_.run("UPDATE entries SET due = 0 WHERE lane = ? AND due = ? AND seq = ?", subscription, due, seq);
  }
  return keys.size();
}

std::optional<WallTime> MessageTables::next_due(std::int64_t subscription) {
  auto row = database_.query("SELECT due FROM entries WHERE lane = ? AND due > 0 ORDER BY due LIMIT 1", subscription);
  if (!row.step()) return std::nullopt;
  return from_stored(row.integer(0));
}

}  // namespace reeve::resources
