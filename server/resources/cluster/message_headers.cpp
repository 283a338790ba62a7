#include "server/resources/cluster/message_headers.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <optional>
#include <utility>

#include <boost/url/encode.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace reeve::resources {
namespace {

/// Holds, like a URL's query, the properties that cannot be headers of their own.
constexpr const char* packed_properties_header = "Reeve-Properties";

constexpr const char* due_header = "Reeve-Due";
constexpr const char* expires_header = "Reeve-Expires";
constexpr const char* earlier_deliveries_header = "Reeve-Deliveries";
constexpr const char* only_for_header = "Reeve-For";

template <typename Number>
Number header_number(const NatsMessage& message, const char* name) {
  const auto found = message.headers.find(name);
  if (found == message.headers.end()) return 0;
  Number number = 0;
  const char* end = found->second.data() + found->second.size();
  return std::from_chars(found->second.data(), end, number).ptr == end ? number : 0;
}

std::optional<WallTime> header_time(const NatsMessage& message, const char* name) {
  const std::chrono::milliseconds time{header_number<std::int64_t>(message, name)};
  if (time.count() <= 0 || time > std::chrono::floor<std::chrono::milliseconds>(Duration::max())) return std::nullopt;
  return WallTime{time};
}

bool is_reserved_header(std::string_view name) { return name.starts_with("Nats-") || name.starts_with("Reeve-"); }

/// NATS clients trim values, and use the names "Status" and "Description" for the status of a reply.
bool fits_in_a_header(const std::string& name, const std::string& value) {
  const auto is_printable = [](char each) { return each >= ' ' && each <= '~'; };
  return !name.empty() && std::ranges::all_of(name, boost::urls::unreserved_chars) && !is_reserved_header(name) &&
         name != "Status" && name != "Description" && !value.empty() && std::ranges::all_of(value, is_printable) &&
         value.front() != ' ' && value.back() != ' ';
}

}  // namespace

NatsMessage to_nats_message(std::string subject, const std::string& id, const std::string& body,
                            const MessageProperties& properties) {
  NatsMessage encoded{std::move(subject), body, {{duplicate_header, id}}};
  for (const auto& [name, value] : properties) {
    if (fits_in_a_header(name, value)) {
      encoded.headers.emplace(name, value);
      continue;
    }
    std::string& packed = encoded.headers[packed_properties_header];
    if (!packed.empty()) packed += '&';
    packed += boost::urls::encode(name, boost::urls::unreserved_chars) + '=' +
              boost::urls::encode(value, boost::urls::unreserved_chars);
  }
  return encoded;
}

Message from_nats_message(NatsMessage encoded) {
  auto& headers = encoded.headers;
  Message message{.id = headers[headers.contains(original_id_header) ? original_id_header : duplicate_header],
                  .body = std::move(encoded.data),
                  .context = headers[context_header]};
  for (const auto& [name, value] : headers) {
    if (!is_reserved_header(name)) message.properties.emplace(name, value);
  }
  const std::string& packed = headers[packed_properties_header];
  if (const auto pairs = boost::urls::parse_query(packed); pairs && !packed.empty()) {
    for (const auto& pair : *pairs) message.properties[pair.key.decode()] = pair.value.decode();
  }
  return message;
}

void add_marks(NatsMessage& message, const MessageMarks& marks) {
  const auto add_time = [&message](const char* name, std::optional<WallTime> time) {
    if (!time) return;
    message.headers[name] =
        std::to_string(std::chrono::ceil<std::chrono::milliseconds>(time->time_since_epoch()).count());
  };
  add_time(due_header, marks.timing.due);
  add_time(expires_header, marks.timing.expires);
  if (marks.earlier_deliveries != 0)
    message.headers[earlier_deliveries_header] = std::to_string(marks.earlier_deliveries);
  if (!marks.only_for.empty()) message.headers[only_for_header] = marks.only_for;
}

MessageMarks marks_of(const NatsMessage& message) {
  const auto only_for = message.headers.find(only_for_header);
  return {.timing = {header_time(message, due_header), header_time(message, expires_header)},
          .earlier_deliveries = header_number<std::uint32_t>(message, earlier_deliveries_header),
          .only_for = only_for != message.headers.end() ? only_for->second : ""};
}

}  // namespace reeve::resources
