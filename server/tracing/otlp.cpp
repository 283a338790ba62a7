#include "server/tracing/otlp.hpp"

#include <array>
#include <cstdint>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string_view>
#include <vector>

#include <boost/endian/conversion.hpp>

#include "server/support/utf8.hpp"

namespace reeve::tracing {
namespace {

/// A field of OTLP's schema, with its number in protobuf and its name in JSON.
struct OtlpField {
  protozero::pbf_tag_type number;
  std::string_view name;
};

/// The two writers have the same functions. Each writes the fields of one message.
class ProtobufWriter {
 public:
  explicit ProtobufWriter(std::string& bytes) : writer_(bytes) {}

  void text(OtlpField field, std::string_view text) { writer_.add_string(field.number, text.data(), text.size()); }
  void integer(OtlpField field, std::int64_t number) { writer_.add_int64(field.number, number); }
  void enumerator(OtlpField field, int number) { writer_.add_enum(field.number, number); }
  void time(OtlpField field, WallTime time) {
    writer_.add_fixed64(field.number, static_cast<std::uint64_t>(to_stored(time)));
  }

  void id(OtlpField field, std::span<const std::uint64_t> words) {
    std::string bytes;
    for (const std::uint64_t word : words) {
      std::array<unsigned char, sizeof word> digits{};
      boost::endian::store_big_u64(digits.data(), word);
      bytes.append(digits.begin(), digits.end());
    }
    text(field, bytes);
  }

  void message(OtlpField field, const auto& write) {
    ProtobufWriter inner{writer_, field};
    write(inner);
  }

  void messages(OtlpField field, const auto& items, const auto& write) {
    for (const auto& item : items) message(field, [&](ProtobufWriter& inner) { write(inner, item); });
  }

 private:
  ProtobufWriter(protozero::pbf_writer& outer, OtlpField field) : writer_(outer, field.number) {}

  protozero::pbf_writer writer_;
};

/// Protobuf's mapping to JSON, with OTLP's two changes: ids are hexadecimal, and enumerators are numbers.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& text) : text_(text) { text_ += '{'; }
  ~JsonWriter() { text_ += '}'; }
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;

  void text(OtlpField field, std::string_view text) { member(field) += to_json_string(text); }
  void integer(OtlpField field, std::int64_t number) { text(field, std::to_string(number)); }
  void enumerator(OtlpField field, int number) { member(field) += std::to_string(number); }
  void time(OtlpField field, WallTime time) { integer(field, to_stored(time)); }

  void id(OtlpField field, std::span<const std::uint64_t> words) {
    std::string digits;
    for (const std::uint64_t word : words) digits += to_hex(word);
    text(field, digits);
  }

  void message(OtlpField field, const auto& write) {
    JsonWriter inner{member(field)};
    write(inner);
  }

  void messages(OtlpField field, const auto& items, const auto& write) {
    member(field) += '[';
    for (const auto& item : items) {
      if (text_.back() != '[') text_ += ',';
      JsonWriter inner{text_};
      write(inner, item);
    }
    text_ += ']';
  }

 private:
  std::string& member(OtlpField field) {
    return text_.append(text_.back() == '{' ? "\"" : ",\"").append(field.name).append("\":");
  }

  std::string& text_;
};

template <typename Writer>
void write_attribute(Writer& pair, const Attribute& attribute) {
  pair.text({1, "key"}, attribute.key);
  pair.message({2, "value"}, [&attribute](Writer& value) {
    if (const auto* text = std::get_if<std::string>(&attribute.value)) {
      value.text({1, "stringValue"}, *text);
    } else {
      value.integer({3, "intValue"}, std::get<std::int64_t>(attribute.value));
    }
  });
}

template <typename Writer>
void write_span(Writer& out, const SpanData* span) {
  constexpr int status_error = 2;
  out.id({1, "traceId"}, std::array{span->trace.high, span->trace.low});
  out.id({2, "spanId"}, std::array{span->id});
  if (span->trace_state) out.text({3, "traceState"}, *span->trace_state);
  if (span->parent != 0) out.id({4, "parentSpanId"}, std::array{span->parent});
  out.text({5, "name"}, span->name);
  out.enumerator({6, "kind"}, static_cast<int>(span->kind));
  out.time({7, "startTimeUnixNano"}, span->start);
  out.time({8, "endTimeUnixNano"}, span->end);
  out.messages({9, "attributes"}, span->attributes, write_attribute<Writer>);
  if (!span->error) return;
  out.message({15, "status"}, [span](Writer& status) {
    status.text({2, "message"}, *span->error);
    status.enumerator({3, "code"}, status_error);
  });
}

std::vector<Attribute> resource_of(std::string_view application, const TracingSettings& settings) {
  std::vector<Attribute> attributes;
  const auto add_default = [&](std::string_view key, std::string_view value) {
    if (!value.empty() && !settings.resource.contains(std::string{key}))
      attributes.push_back({key, std::string{value}});
  };
  add_default("service.name", application.empty() ? "reeve" : application);
  add_default("reeve.application", application);
  for (const auto& [key, value] : settings.resource) attributes.push_back({key, value});
  return attributes;
}

template <typename Writer>
std::string encode_with(std::span<const SpanData> spans, const TracingSettings& settings) {
  std::map<std::string_view, std::vector<const SpanData*>> by_application;
  for (const SpanData& span : spans) by_application[span.application].push_back(&span);

  const auto write_scope_spans = [](Writer& out, const std::vector<const SpanData*>& group) {
    out.message({1, "scope"}, [](Writer& scope) { scope.text({1, "name"}, "reeve"); });
    out.messages({2, "spans"}, group, write_span<Writer>);
  };
  const auto write_resource_spans = [&](Writer& out, const auto& group) {
    out.message({1, "resource"}, [&](Writer& resource) {
      resource.messages({1, "attributes"}, resource_of(group.first, settings), write_attribute<Writer>);
    });
    out.messages({2, "scopeSpans"}, std::span{&group.second, 1}, write_scope_spans);
  };
  std::string body;
  Writer{body}.messages({1, "resourceSpans"}, by_application, write_resource_spans);
  return body;
}

}  // namespace

std::string encode_otlp(std::span<const SpanData> spans, const TracingSettings& settings) {
  return settings.encoding == OtlpEncoding::json ? encode_with<JsonWriter>(spans, settings)
                                                 : encode_with<ProtobufWriter>(spans, settings);
}

}  // namespace reeve::tracing
