#include "server/tracing/carried_context.hpp"

#include <charconv>
#include <cstdint>
#include <utility>

#include <boost/url/encode.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace reeve::tracing {
namespace {

constexpr std::string_view log_field_prefix = "log.";

void add_log_field(LogFields& fields, std::string_view name, std::string_view value) {
  if (is_log_field_name(name) && (!fields || fields->size() < most_log_fields)) {
    fields = with_log_field(fields, name, value);
  }
}

}  // namespace

std::string encode_context(const CallContext& context, std::optional<WallTime> sent) {
  std::string text;
  const auto add = [&text](std::string_view key, const std::string& value) {
    text.append(text.empty() ? "" : "&").append(key).append("=");
    text += boost::urls::encode(value, boost::urls::unreserved_chars);
  };
  if (context.trace.id) {
    add("traceparent", traceparent_of(context.trace));
    if (context.trace.state) add("tracestate", *context.trace.state);
    if (sent) add("sent", std::to_string(to_stored(*sent)));
  }
  if (context.log_fields) {
    for (const LogField& field : *context.log_fields) add(std::string{log_field_prefix} + field.name, field.value);
  }
  return text;
}

CarriedContext decode_context(std::string_view text) {
  CarriedContext carried;
  const std::string terminated{text};  // Boost 1.81's parse_query reads up to a NUL, whatever size it is given
  const auto pairs = boost::urls::parse_query(terminated);
  if (text.empty() || !pairs) return carried;
  std::string traceparent;
  std::string tracestate;
  for (const auto& pair : *pairs) {
    const std::string key = pair.key.decode();
    std::string value = pair.value.decode();
    if (key == "traceparent") {
      traceparent = std::move(value);
    } else if (key == "tracestate") {
      tracestate = std::move(value);
    } else if (key == "sent") {
      std::int64_t stored = 0;
      std::from_chars(value.data(), value.data() + value.size(), stored);
      if (stored > 0) carried.sent = from_stored(stored);
    } else if (key.starts_with(log_field_prefix)) {
      add_log_field(carried.log_fields, std::string_view{key}.substr(log_field_prefix.size()), value);
    }
  }
  carried.trace = parse_trace_headers(traceparent, tracestate);
  return carried;
}

CallContext decode_call_context(std::string_view text) {
  CarriedContext carried = decode_context(text);
  return {.trace = carried.trace.value_or(TraceContext{}), .log_fields = std::move(carried.log_fields)};
}

}  // namespace reeve::tracing
