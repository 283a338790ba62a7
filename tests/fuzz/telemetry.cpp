// The input is used as trace headers, as a message's context, as a log line, as SQL, and as every OTEL_* variable.
#include <optional>
#include <string>
#include <vector>

#include <boost/json/parse.hpp>

#include "server/deployment/configuration/otel_variables.hpp"
#include "server/logging/json_log_format.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/support/utf8.hpp"
#include "server/tracing/carried_context.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

void check_headers(std::string_view input) {
  const std::vector<std::string_view> lines = pieces_of(input, '\n');
  const auto trace = parse_trace_headers(lines.front(), lines.back());
  if (!trace) return;
  require(traceparent_of(*trace).substr(2, 51) == lines.front().substr(2, 51), "a traceparent's ids are passed on");
}

void check_context(std::string_view input) {
  const CallContext context = tracing::decode_call_context(input);
  require(!context.log_fields || context.log_fields->size() <= most_log_fields, "the log fields are limited");
  const std::string text = tracing::encode_context(context);
  require(tracing::encode_context(tracing::decode_call_context(text)) == text, "a context can be sent on");
}

void check_log_line(std::string_view input) {
  const std::vector<LogField> fields{{"message", std::string{input}}};
  const std::string line = JsonLogFormat{{}}.format({{}, LogLevel::info, input, input, {.fields = fields}});
  require(line.find('\n') == line.size() - 1, "a record is one line");
  require(boost::json::parse(line).at("message").as_string() == to_valid_utf8(input), "the message is kept");
}

void check_sql(std::string_view input) {
  const std::string quoted = "SELECT '" + replaced(input, "'", "''") + "'";
  require(resources::outline_of(quoted).text == "SELECT ?", "a string is hidden whatever it holds");
  require(resources::outline_of(input).text.size() <= input.size(), "an outline is no longer than its statement");
}

void check_variables(std::string_view input) {
  const auto environment = [input](const std::string& name) -> std::optional<std::string> {
    const bool may_turn_it_off = name.ends_with("ENDPOINT") || name.ends_with("PROTOCOL") || name.ends_with("EXPORTER");
    if (name == "OTEL_TRACES_SAMPLER") return "traceidratio";
    return may_turn_it_off ? std::nullopt : std::optional{std::string{input}};
  };
  tracing::TracingSettings settings{.url = "http://collector"};
  std::vector<std::string> warnings;
  deployment::apply_otel_variables(environment, settings, warnings);
  require(settings.sample_ratio >= 0 && settings.sample_ratio <= 1, "the ratio is from 0 to 1");
  for (const std::string& header : settings.headers) {
    require(header.find_first_of("\r\n") == std::string::npos, "a header is one line");
  }
}

}  // namespace

void check(std::string_view input) {
  check_headers(input);
  check_context(input);
  check_log_line(input);
  check_sql(input);
  check_variables(input);
}

}  // namespace reeve::fuzz
