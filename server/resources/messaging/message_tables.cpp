#include "server/resources/messaging/message_tables.hpp"

#include <array>
#include <charconv>
#include <tuple>
#include <utility>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

// In the file, a subscription is called a lane. `due` is 0 for a message that is ready, -1 for one in flight, and
// otherwise the time when its delay ends. Contents and entries are separate tables, so that a delivery does not rewrite
// the body.
//
// `excused` and `suspicions` are a CrashRecord. `application` and `alone` describe the delivery of a message in flight.
// `expires` is 0 for a message without a time to live. `earlier_deliveries` and `failure` are those of BrowsedMessage.
constexpr const char* message_schema = R"(
  CREATE TABLE lanes (id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT, subscription TEXT, durable INTEGER);
  CREATE TABLE paused (destination TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE contents (seq INTEGER PRIMARY KEY, id TEXT, properties BLOB, body BLOB, context BLOB DEFAULT '',
                         earlier_deliveries INTEGER DEFAULT 0);
  CREATE TABLE entries (lane INTEGER, due INTEGER, seq INTEGER, deliveries INTEGER, size INTEGER,
                        excused INTEGER DEFAULT 0, suspicions INTEGER DEFAULT 0, application TEXT DEFAULT '',
                        alone INTEGER DEFAULT 0, expires INTEGER DEFAULT 0, failure BLOB DEFAULT '',
                        PRIMARY KEY (lane, due, seq)) WITHOUT ROWID;
  CREATE INDEX expiring ON entries (lane, expires, seq) WHERE expires > 0;
)";

constexpr const char* add_crash_records = R"(
  ALTER TABLE entries ADD COLUMN excused INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN suspicions INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN application TEXT DEFAULT '';
  ALTER TABLE entries ADD COLUMN alone INTEGER DEFAULT 0;
)";
constexpr const char* add_contexts = "ALTER TABLE contents ADD COLUMN context BLOB DEFAULT '';";
constexpr const char* add_expiry_and_failures = R"(
  ALTER TABLE contents ADD COLUMN earlier_deliveries INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN expires INTEGER DEFAULT 0;
  ALTER TABLE entries ADD COLUMN failure BLOB DEFAULT '';
  CREATE INDEX expiring ON entries (lane, expires, seq) WHERE expires > 0;
)";
constexpr std::array message_upgrades{add_crash_records, add_contexts, add_expiry_and_failures};

constexpr sqlite::Format message_format{"message store", 0x52766d73, 4, message_schema, message_upgrades};

/// Reads rows of due, seq, id and size.
std::vector<MessageTables::Entry> read_batch(sqlite::Query rows) {
  constexpr std::size_t most_messages = 256;
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 20;
  std::vector<MessageTables::Entry> batch;
  for (std::uint64_t bytes = 0; batch.size() < most_messages && bytes < most_bytes && rows.step();) {
    batch.push_back(
        {{rows.integer(0), rows.integer(1)}, std::string{rows.bytes(2)}, static_cast<std::uint64_t>(rows.integer(3))});
    bytes += batch.back().size;
  }
  return batch;
}

std::int64_t stored_or_zero(std::optional<WallTime> time) { return time ? to_stored(*time) : 0; }

std::optional<WallTime> time_if_any(std::int64_t stored) {
  return stored > 0 ? std::optional{from_stored(stored)} : std::nullopt;
}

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

MessageTables::MessageTables(const std::filesystem::path& file) : database_(file, message_format) {}

void MessageTables::check(const std::filesystem::path& file) { sqlite::Database::check(file, message_format); }

std::vector<MessageTables::StoredSubscription> MessageTables::load(const CrashReport& crash) {
  if (auto row = database_.query("SELECT max(seq) FROM contents"); row.step()) last_sequence_ = row.integer(0);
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
  std::vector<std::tuple<Receipt, CrashRecord, Blame>> interrupted;
  for (auto row = database_.query("SELECT seq, id, application, alone, excused, suspicions FROM entries "
                                  "JOIN contents USING (seq) WHERE lane = ? AND due = -1",
                                  subscription);
       row.step();) {
    const Blame blame = blame_for(crash, {row.bytes(1), row.bytes(2), row.integer(3) != 0});
    interrupted.emplace_back(Receipt{row.integer(0)}, after_crash(crash_record_at(row, 4), blame), blame);
  }
  for (const auto& [receipt, crashes, blame] : interrupted)
    put_back(subscription, receipt, std::nullopt, crashes, blame == Blame::guilty ? server_crash_reason : "");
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
  const std::vector<Entry> batch = batch_after(subscription, {});
  for (const Entry& entry : batch) erase(subscription, entry.place);
  if (batch.empty()) database_.run("DELETE FROM lanes WHERE id = ?", subscription);
  return batch.empty();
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

void MessageTables::append(std::int64_t subscription, const NewMessage& message) {
  ++last_sequence_;
  database_.run("INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?)", last_sequence_, message.id,
                sqlite::Bytes{encode_properties(message.properties)}, sqlite::Bytes{message.body},
                sqlite::Bytes{message.context}, message.earlier_deliveries);
  database_.run("INSERT INTO entries (lane, due, seq, deliveries, size, expires) VALUES (?, ?, ?, 0, ?, ?)",
                subscription, stored_or_zero(message.timing.due), last_sequence_,
                static_cast<std::int64_t>(size_of(message.body, message.properties)),
                stored_or_zero(message.timing.expires));
}

std::optional<Delivery> MessageTables::take(std::int64_t subscription, const std::string& application) {
  Delivery delivery;
  {
    auto row = database_.query(
        "SELECT seq, deliveries, id, properties, body, excused, suspicions, context, expires "
        "FROM entries JOIN contents USING (seq) WHERE lane = ? AND due = 0 ORDER BY seq LIMIT 1",
        subscription);
    if (!row.step()) return std::nullopt;
    delivery.receipt.number = row.integer(0);
    delivery.crashes = crash_record_at(row, 5);
    delivery.expires = time_if_any(row.integer(8));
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

bool MessageTables::erase(std::int64_t subscription, Place place) {
  if (database_.run("DELETE FROM entries WHERE lane = ? AND due = ? AND seq = ?", subscription, place.due,
                    place.sequence) == 0)
    return false;
  database_.run("DELETE FROM contents WHERE seq = ?", place.sequence);
  return true;
}

bool MessageTables::put_back(std::int64_t subscription, Receipt receipt, std::optional<WallTime> due,
                             const CrashRecord& crashes, std::string_view failure) {
  return database_.run(
             "UPDATE entries SET due = ?1, excused = ?2, suspicions = ?3, failure = iif(length(?4), ?4, failure) "
             "WHERE lane = ?5 AND due = -1 AND seq = ?6",
             stored_or_zero(due), crashes.excused, crashes.suspicions, sqlite::Bytes{failure}, subscription,
             receipt.number) != 0;
}

std::vector<MessageTables::Entry> MessageTables::batch_after(std::int64_t subscription, Place after) {
  return read_batch(
      database_.query("SELECT due, entries.seq, id, size FROM entries CROSS JOIN contents USING (seq) "
                      "WHERE lane = ? AND (due, entries.seq) > (?, ?) ORDER BY due, entries.seq",
                      subscription, after.due, after.sequence));
}

std::vector<MessageTables::Entry> MessageTables::expired_batch(std::int64_t subscription, WallTime now) {
  return read_batch(database_.query(
      "SELECT due, entries.seq, id, size FROM entries INDEXED BY expiring CROSS JOIN contents USING (seq) "
      "WHERE lane = ? AND expires > 0 AND expires <= ? AND due >= 0 ORDER BY expires, entries.seq",
      subscription, to_stored(now)));
}

BrowsedMessage MessageTables::read(std::int64_t subscription, Place place) {
  auto row = database_.query(
      "SELECT id, body, properties, deliveries, context, earlier_deliveries, failure, expires "
      "FROM entries JOIN contents USING (seq) WHERE lane = ? AND due = ? AND seq = ?",
      subscription, place.due, place.sequence);
  if (!row.step()) throw sqlite::Error{"a stored message is damaged"};
  return {.message = {std::string{row.bytes(0)}, std::string{row.bytes(1)}, decode_properties(row.bytes(2)),
                      static_cast<std::uint32_t>(row.integer(3)), std::string{row.bytes(4)}},
          .state = place.state(),
          .earlier_deliveries = static_cast<std::uint32_t>(row.integer(5)),
          .last_failure = std::string{row.bytes(6)},
          .due = time_if_any(place.due),
          .expires = time_if_any(row.integer(7))};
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
