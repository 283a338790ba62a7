#include "server/deployment/configuration/otel_variables.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include <boost/url/pct_string_view.hpp>
#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/support/utf8.hpp"

namespace reeve::deployment {
namespace {

using tracing::TracingSettings;

struct OtelVariable {
  std::string name;
  std::string value;
};

class OtelReader {
 public:
  OtelReader(const descriptors::Environment& environment, TracingSettings& settings, std::vector<std::string>& warnings)
      : environment_(environment), settings_(settings), warnings_(warnings) {}

  bool read() {
    if (word(find("OTEL_SDK_DISABLED"), {"true", "false"}) == "true" || !read_destination()) return false;
    read_request();
    read_sampler();
    read_resource();
    read_batching();
    for (const auto& variable : {of_exporter("CLIENT_KEY"), of_exporter("CLIENT_CERTIFICATE")}) {
      if (variable) ignore(*variable, "the exporter has no certificate of its own");
    }
    const auto propagators = find("OTEL_PROPAGATORS");
    if (propagators && propagators->value != "tracecontext") {
      ignore(*propagators, "the only propagator is tracecontext, and it is always on");
    }
    return true;
  }

 private:
  using Found = std::optional<OtelVariable>;

  /// An empty variable counts as unset.
  Found find(const std::string& name) const {
    const std::string value{descriptors::trim(environment_(name).value_or(""))};
    return value.empty() ? std::nullopt : Found{{name, value}};
  }

  /// The variable for traces wins over that for all signals.
  Found of_exporter(const std::string& ending) const {
    const Found own = find("OTEL_EXPORTER_OTLP_TRACES_" + ending);
    return own ? own : find("OTEL_EXPORTER_OTLP_" + ending);
  }

  // No warning quotes a value, since a header or a URL may hold a secret.
  void ignore(const OtelVariable& variable, std::string_view rule) {
    warnings_.push_back(fmt::format("{} is ignored: {}", variable.name, rule));
  }

  bool turn_off(const OtelVariable& variable, std::string_view rule) {
    warnings_.push_back(fmt::format("tracing is off because of {}: {}", variable.name, rule));
    return false;
  }

  /// Empty unless the variable is one of `words`, in any case.
  std::string word(const Found& variable, const std::vector<std::string>& words) {
    if (!variable) return {};
    std::string given = descriptors::lower_case(variable->value);
    if (descriptors::contains(words, given)) return given;
    ignore(*variable, "it must be one of " + descriptors::join(words));
    return {};
  }

  template <typename Number>
  std::optional<Number> number(const Found& variable, Number least, Number most) {
    if (!variable) return std::nullopt;
    const std::string& text = variable->value;
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most) return value;
    ignore(*variable, fmt::format("it must be a number from {} to {}", least, most));
    return std::nullopt;
  }

  /// Reads "NAME=VALUE,...", whose values are percent-encoded. One bad pair spoils the variable.
  std::vector<std::pair<std::string, std::string>> pairs(const Found& variable) {
    std::vector<std::pair<std::string, std::string>> found;
    for (const std::string& pair : descriptors::split(variable ? variable->value : "", ',')) {
      const std::size_t equals = pair.find('=');
      const std::string encoded{equals == std::string::npos ? "" : descriptors::trim(pair.c_str() + equals + 1)};
      const auto value = boost::urls::make_pct_string_view(encoded);
      if (equals == 0 || equals == std::string::npos || !value) {
        ignore(*variable, "it must be like NAME=VALUE,NAME=VALUE, with percent-encoded values");
        return {};
      }
      found.emplace_back(descriptors::trim(std::string_view{pair}.substr(0, equals)), value->decode());
    }
    return found;
  }

  bool read_destination() {
    const Found exporter = find("OTEL_TRACES_EXPORTER");
    if (exporter) {
      const std::string names = descriptors::lower_case(exporter->value);
      if (names == "none") return false;
      if (!descriptors::contains(descriptors::split(names, ','), "otlp"))
        return turn_off(*exporter, "it must be otlp or none");
    }
    if (const Found endpoint = of_exporter("ENDPOINT")) {
      if (!endpoint->value.starts_with("http://") && !endpoint->value.starts_with("https://")) {
        return turn_off(*endpoint, "it must start with http:// or https://");
      }
      const bool is_base = endpoint->name == "OTEL_EXPORTER_OTLP_ENDPOINT";
      settings_.url = is_base ? traces_url_under(endpoint->value) : endpoint->value;
    }
    if (exporter && settings_.url.empty()) settings_.url = traces_url_under("http://localhost:4318");
    if (settings_.url.empty()) return false;

    const Found protocol = of_exporter("PROTOCOL");
    if (!protocol) return true;
    const std::string name = descriptors::lower_case(protocol->value);
    if (name != "http/protobuf" && name != "http/json") {
      return turn_off(*protocol, "it must be http/protobuf or http/json, which collectors usually take on port 4318");
    }
    settings_.encoding = name == "http/json" ? tracing::OtlpEncoding::json : tracing::OtlpEncoding::protobuf;
    return true;
  }

  void read_request() {
    settings_.gzip = word(of_exporter("COMPRESSION"), {"gzip", "none"}) == "gzip";
    if (const Found file = of_exporter("CERTIFICATE")) settings_.ca_file = file->value;
    if (const auto timeout = number(of_exporter("TIMEOUT"), 1, 600'000)) {
      settings_.timeout = std::chrono::milliseconds{*timeout};
    }
    const Found variable = of_exporter("HEADERS");
    std::vector<std::string> headers;
    for (const auto& [name, value] : pairs(variable)) {
      const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
      if (!descriptors::is_http_token(name) || std::ranges::any_of(value, is_control)) {
        return ignore(*variable, "a header has a bad name, or a control character in its value");
      }
      headers.push_back(name + ": " + value);
    }
    if (!headers.empty()) settings_.headers = std::move(headers);
  }

  void read_sampler() {
    const std::string sampler =
        word(find("OTEL_TRACES_SAMPLER"), {"always_on", "always_off", "traceidratio", "parentbased_always_on",
                                           "parentbased_always_off", "parentbased_traceidratio"});
    const Found argument = find("OTEL_TRACES_SAMPLER_ARG");
    if (sampler.ends_with("traceidratio")) {
      settings_.sample_ratio = number(argument, 0.0, 1.0).value_or(1);
    } else {
      if (argument) ignore(*argument, "it needs an OTEL_TRACES_SAMPLER that ends in traceidratio");
      if (!sampler.empty()) settings_.sample_ratio = sampler.ends_with("always_on") ? 1 : 0;
    }
    if (!sampler.empty()) settings_.follows_caller = sampler.starts_with("parentbased");
  }

  void read_resource() {
    for (const auto& [name, value] : pairs(find("OTEL_RESOURCE_ATTRIBUTES"))) {
      settings_.resource[to_valid_utf8(name)] = to_valid_utf8(value);
    }
    if (const Found name = find("OTEL_SERVICE_NAME")) settings_.resource["service.name"] = to_valid_utf8(name->value);
  }

  void read_batching() {
    constexpr std::size_t one = 1;
    settings_.most_queued = number(find("OTEL_BSP_MAX_QUEUE_SIZE"), one, one << 20U).value_or(settings_.most_queued);
    settings_.largest_batch =
        number(find("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), one, one << 16U).value_or(settings_.largest_batch);
    if (const auto delay = number(find("OTEL_BSP_SCHEDULE_DELAY"), 0, 600'000)) {
      settings_.delay = std::chrono::milliseconds{*delay};
    }
    if (const auto timeout = number(find("OTEL_BSP_EXPORT_TIMEOUT"), 1, 600'000)) {
      settings_.timeout = std::min<Duration>(settings_.timeout, std::chrono::milliseconds{*timeout});
    }
  }

  const descriptors::Environment& environment_;
  TracingSettings& settings_;
  std::vector<std::string>& warnings_;
};

}  // namespace

std::string traces_url_under(std::string_view endpoint) {
  return std::string{endpoint}.append(endpoint.ends_with('/') ? "" : "/").append("v1/traces");
}

bool apply_otel_variables(const descriptors::Environment& environment, TracingSettings& settings,
                          std::vector<std::string>& warnings) {
  return OtelReader{environment, settings, warnings}.read();
}

}  // namespace reeve::deployment
