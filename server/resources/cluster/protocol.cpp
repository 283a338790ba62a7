#include "server/resources/cluster/protocol.hpp"

#include <array>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <boost/endian/conversion.hpp>

#include "server/tracing/carried_context.hpp"

namespace reeve::resources::protocol {
namespace {

constexpr std::size_t number_size = 8;

class FieldWriter {
 public:
  FieldWriter& number(auto value) {
    std::array<unsigned char, number_size> digits{};
    boost::endian::store_little_u64(digits.data(), static_cast<std::uint64_t>(value));
    bytes_.append(digits.begin(), digits.end());
    return *this;
  }

  FieldWriter& text(std::string_view value) {
    number(value.size());
    bytes_ += value;
    return *this;
  }

  FieldWriter& list(const auto& texts) {
    FieldWriter items;
    for (const std::string& each : texts) items.text(each);
    return text(items.finish());
  }

  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number() {
    if (rest_.empty()) return 0;
    return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(take(number_size).data()));
  }

  bool flag() { return number() != 0; }

  template <typename Enum>
  Enum enumerator_up_to(Enum last) {
    const std::uint64_t value = number();
    if (value > static_cast<std::uint64_t>(last)) throw std::runtime_error{"a member sent a kind that is unknown here"};
    return static_cast<Enum>(value);
  }

  std::string_view view() { return take(number()); }
  std::string text() { return std::string{view()}; }

  template <typename List>
  List list() {
    List texts;
    for (FieldReader items{view()}; !items.rest_.empty();) texts.insert(texts.end(), items.text());
    return texts;
  }

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw std::runtime_error{"a message from a member is cut short"};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

std::string encode(const Envelope& envelope) {
  return FieldWriter{}.number(envelope.service).text(envelope.from).text(envelope.payload).finish();
}

Envelope decode_envelope(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.enumerator_up_to(ClusterService::broadcasts), fields.view(), fields.view()};
}

std::string encode(const Heartbeat& heartbeat) {
  return FieldWriter{}.text(heartbeat.server).list(heartbeat.offers).finish();
}

Heartbeat decode_heartbeat(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.text(), fields.list<std::set<std::string>>()};
}

std::string encode(const Announcement& announcement) {
  FieldWriter fields;
  fields.text(announcement.stream);
  fields.number(announcement.subscription.has_value()).text(announcement.subscription.value_or(""));
  fields.number(announcement.messages).number(announcement.delay.count());
  if (announcement.asks_for_in_flight) fields.number(true);
  return fields.finish();
}

Announcement decode_announcement(std::string_view bytes) {
  FieldReader fields{bytes};
  Announcement announcement{.stream = fields.text()};
  const bool has_subscription = fields.flag();
  const std::string_view subscription = fields.view();
  if (has_subscription) announcement.subscription = subscription;
  announcement.messages = fields.number();
  announcement.delay = Duration{static_cast<Duration::rep>(fields.number())};
  announcement.asks_for_in_flight = fields.flag();
  return announcement;
}

std::string encode(const WorkMessage& message) {
  return FieldWriter{}.number(message.kind).number(message.work_id).text(message.body).finish();
}

WorkMessage decode_work_message(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.enumerator_up_to(WorkMessage::Kind::forget), fields.number(), fields.view()};
}

std::string encode(const WorkOrder& order, bool only_if_idle) {
  FieldWriter fields;
  fields.number(only_if_idle).text(order.application).text(order.module).text(order.work_manager);
  fields.text(order.kind).text(order.argument);
  const Caller caller = order.context.caller ? *order.context.caller : Caller{};
  fields.number(order.context.caller != nullptr).text(caller.user).list(caller.groups);
  const std::string carried = tracing::encode_context(order.context);
  if (!caller.tenant.empty() || !carried.empty()) fields.text(caller.tenant).text(carried);
  return fields.finish();
}

Order decode_order(std::string_view bytes) {
  FieldReader fields{bytes};
  const bool only_if_idle = fields.flag();
  WorkOrder work{fields.text(), fields.text(), fields.text(), fields.text(), fields.text()};
  const bool has_caller = fields.flag();
  Caller caller{fields.text(), fields.list<std::vector<std::string>>(), fields.text()};
  work.context = tracing::decode_call_context(fields.view());
  if (has_caller) work.context.caller = std::make_shared<const Caller>(std::move(caller));
  return {std::move(work), only_if_idle};
}

std::string encode(const WorkAdmission& answer) {
  return FieldWriter{}.number(answer.result).number(answer.backlog).text(answer.reason).finish();
}

WorkAdmission decode_admission(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.enumerator_up_to(WorkAdmission::Result::accepted), fields.number(), fields.text()};
}

std::string encode(const WorkOutcome& outcome) { return FieldWriter{}.number(outcome.end).text(outcome.text).finish(); }

WorkOutcome decode_outcome(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.enumerator_up_to(WorkOutcome::End::rejected), fields.text()};
}

std::string encode(const DeliveryRecord& record) {
  FieldWriter fields;
  fields.number(record.delivery).number(record.crashes.excused).number(record.crashes.suspicions);
  fields.number(record.is_in_flight).number(record.is_alone);
  fields.text(record.server).text(record.process).text(record.application);
  return fields.number(record.deferrals).number(to_stored(record.due)).text(record.last_failure).finish();
}

DeliveryRecord decode_delivery_record(std::string_view bytes) {
  FieldReader fields{bytes};
  const auto count = [&fields] { return static_cast<std::uint32_t>(fields.number()); };
  return {count(),
          {count(), count()},
          fields.flag(),
          fields.flag(),
          fields.text(),
          fields.text(),
          fields.text(),
          count(),
          from_stored(static_cast<std::int64_t>(fields.number())),
          fields.text()};
}

std::string encode(const CrashReport& crash) {
  return FieldWriter{}.text(crash.application).text(crash.message_id).number(crash.is_unrelated).finish();
}

CrashReport decode_crash_report(std::string_view bytes) {
  FieldReader fields{bytes};
  return {fields.text(), fields.text(), fields.flag()};
}

std::string encode_permission(bool may_start) { return FieldWriter{}.number(may_start).finish(); }

bool decode_permission(std::string_view bytes) { return FieldReader{bytes}.flag(); }

std::string encode_keys(const std::set<std::string>& keys) { return FieldWriter{}.list(keys).finish(); }

std::set<std::string> decode_keys(std::string_view bytes) { return FieldReader{bytes}.list<std::set<std::string>>(); }

}  // namespace reeve::resources::protocol
