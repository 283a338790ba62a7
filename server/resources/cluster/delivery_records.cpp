#include "server/resources/cluster/delivery_records.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

constexpr std::string_view crash_offer_prefix = "crash ";

/// A record is erased with its message. This removes those that a crash or an operator's purge has left behind.
constexpr std::chrono::days record_lifetime{30};

/// Damaged bytes count as no information. Otherwise they would keep a message from ever being delivered.
template <typename Value>
Value decoded_or_empty(Value (*decode)(std::string_view), std::string_view bytes) {
  try {
    return decode(bytes);
  } catch (const std::runtime_error&) {
    return {};
  }
}

/// How the member's previous process ended.
CrashReport previous_crash_of(const Member& member) {
  for (const std::string_view offer : member.offers) {
    if (offer.starts_with(crash_offer_prefix)) {
      return decoded_or_empty(protocol::decode_crash_report, offer.substr(crash_offer_prefix.size()));
    }
  }
  return {};
}

}  // namespace

DeliveryRecords::DeliveryRecords(Cluster& cluster, const CrashReport& previous_crash)
    : cluster_(cluster),
      jetstream_(cluster),
      stream_(fmt::format("reeve~{}~deliveries", nats_token(cluster.settings().name))) {
  if (previous_crash.application.empty()) return;
  cluster.offer(std::string{crash_offer_prefix} + protocol::encode(previous_crash));
}

protocol::DeliveryRecord DeliveryRecords::find(const std::string& key) const {
  const TableValue stored = jetstream_.table_value(stream_, subject_of(key)).value_or(TableValue{});
  return decoded_or_empty(protocol::decode_delivery_record, stored.bytes);
}

protocol::DeliveryRecord DeliveryRecords::history_of(const std::string& key, const Message& message,
                                                     const std::string& application) const {
  if (message.delivery_count <= 1) return {};
  protocol::DeliveryRecord record = find(key);
  const std::uint32_t earlier = message.delivery_count - 1;
  record.deferrals = std::min(record.deferrals, earlier);
  if (record.is_in_flight) record.crashes = after_crash(record.crashes, blame_for_recorded(record, message.id));
  if (earlier <= record.delivery) return record;
  // Only the latest of the unrecorded deliveries can be judged.
  record.crashes.excused += earlier - record.delivery - 1;
  record.crashes = after_crash(record.crashes, blame_for_unrecorded(message.id, application));
  return record;
}

Blame DeliveryRecords::blame_for_recorded(const protocol::DeliveryRecord& record, const std::string& message_id) const {
  CrashReport crash;
  TimePoint last_heard;
  for (const Member& member : cluster_.members()) {
    if (member.process == record.process) {
      // The process has outlived the delivery, so it had only lost its broker.
      if (Clock::now() - member.heard < cluster_.settings().acknowledgement_wait / 2) return Blame::innocent;
    } else if (member.server == record.server && member.heard > last_heard) {
      crash = previous_crash_of(member);
      last_heard = member.heard;
    }
  }
  return blame_for(crash, {message_id, record.application, record.is_alone});
}

// It is not known which member had the message, so no report can clear it.
Blame DeliveryRecords::blame_for_unrecorded(const std::string& message_id, const std::string& application) const {
  for (const Member& member : cluster_.members()) {
    if (blame_for(previous_crash_of(member), {message_id, application}) == Blame::guilty) return Blame::guilty;
  }
  return Blame::suspect;
}

void DeliveryRecords::put(const std::string& key, const protocol::DeliveryRecord& record) {
  if (!stream_exists_) jetstream_.ensure_table(stream_, cluster_.subject("delivery.*"), record_lifetime);
  try {
    jetstream_.store({{subject_of(key), protocol::encode(record)}});
    stream_exists_ = true;
  } catch (const MessagingError&) {
    stream_exists_ = false;  // it may have been deleted
    throw;
  }
}

void DeliveryRecords::erase(const std::string& key) const { jetstream_.erase_from_table(stream_, subject_of(key)); }

std::string DeliveryRecords::subject_of(const std::string& key) const {
  return cluster_.subject("delivery." + nats_token(key));
}

}  // namespace reeve::resources
