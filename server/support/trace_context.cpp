#include "server/support/trace_context.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <random>

#include <fmt/core.h>

namespace reeve {
namespace {

constexpr std::size_t longest_tracestate = 512;

/// The length of version 00. A later version may add fields, each after a hyphen.
constexpr std::size_t traceparent_length = 55;

std::uint64_t random_nonzero() {
  static thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64{seed};
  }();
  for (;;) {
    if (const std::uint64_t number = generator(); number != 0) return number;
  }
}

std::optional<std::uint64_t> parse_lower_hex(std::string_view digits) {
  if (digits.find_first_not_of("0123456789abcdef") != std::string_view::npos) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return number;
}

bool is_fit_to_pass_on(std::string_view tracestate) {
  return !tracestate.empty() && tracestate.size() <= longest_tracestate &&
         std::ranges::all_of(tracestate, [](char each) { return each >= ' ' && each <= '~'; });
}

}  // namespace

TraceId new_trace_id() { return {random_nonzero(), random_nonzero()}; }

SpanId new_span_id() { return random_nonzero(); }

std::string to_hex(TraceId id) { return fmt::format("{:016x}{:016x}", id.high, id.low); }

std::string to_hex(SpanId id) { return fmt::format("{:016x}", id); }

std::optional<TraceContext> parse_trace_headers(std::string_view traceparent, std::string_view tracestate) {
  // VERSION-TRACE-SPAN-FLAGS, of 2, 32, 16 and 2 digits.
  const std::string_view text = traceparent;
  if (text.size() < traceparent_length || text[2] != '-' || text[35] != '-' || text[52] != '-') return std::nullopt;
  const auto version = parse_lower_hex(text.substr(0, 2));
  const auto high = parse_lower_hex(text.substr(3, 16));
  const auto low = parse_lower_hex(text.substr(19, 16));
  const auto span = parse_lower_hex(text.substr(36, 16));
  const auto flags = parse_lower_hex(text.substr(53, 2));
  if (!version || !high || !low || !span || !flags || *version == 0xff) return std::nullopt;
  if (text.size() > traceparent_length && (*version == 0 || text[traceparent_length] != '-')) return std::nullopt;

  TraceContext trace{.id = {*high, *low}, .span = *span, .is_sampled = (*flags & 1U) != 0};
  if (!trace.id || trace.span == 0) return std::nullopt;
  if (is_fit_to_pass_on(tracestate)) trace.state = std::make_shared<const std::string>(tracestate);
  return trace;
}

std::string traceparent_of(const TraceContext& trace) {
  if (!trace.id) return {};
  return fmt::format("00-{}-{}-{}", to_hex(trace.id), to_hex(trace.span), trace.is_sampled ? "01" : "00");
}

}  // namespace reeve
