#include "server/resources/cluster/nats_message.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <vector>

#include "descriptors/text.hpp"

namespace reeve::resources {
namespace {

/// Removes and returns the text before the first `separator`, or all of it.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
  return piece;
}

/// Zero unless the text starts with a number that fits.
template <typename Number>
Number leading_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

void read_nats_headers(std::string_view block, NatsMessage& message) {
  std::string_view first_line = take_until(block, '\n');
  take_until(first_line, ' ');
  message.status = leading_number<int>(first_line);

  std::string* last_value = nullptr;
  while (!block.empty()) {
    const std::string_view line = take_until(block, '\n');
    const std::size_t colon = line.find(':');
    const bool is_continuation = line.starts_with(' ') || line.starts_with('\t');
    if (!is_continuation) {
      const std::string name{descriptors::trim(line.substr(0, colon))};
      last_value = colon != std::string_view::npos && !name.empty() ? &message.headers[name] : nullptr;
    }
    if (last_value == nullptr) continue;
    const std::string_view more = descriptors::trim(is_continuation ? line : line.substr(colon + 1));
    if (!last_value->empty() && !more.empty()) *last_value += is_continuation ? " " : ", ";
    *last_value += more;
  }
}

// The form is $JS.ACK.[DOMAIN.ACCOUNT.]STREAM.CONSUMER.DELIVERIES.SEQUENCE.CONSUMER-SEQUENCE.TIME.PENDING[.MORE].
std::optional<AckSubject> read_ack_subject(std::string_view subject) {
  if (!subject.starts_with("$JS.ACK.")) return std::nullopt;
  std::vector<std::string_view> tokens;
  while (!subject.empty()) tokens.push_back(take_until(subject, '.'));
  if (tokens.size() < 9 || tokens.size() == 10) return std::nullopt;
  const auto fields = std::span{tokens}.subspan(tokens.size() == 9 ? 2 : 4);
  return AckSubject{.stream = fields[0],
                    .consumer = fields[1],
                    .deliveries = leading_number<std::uint32_t>(fields[2]),
                    .sequence = fields[3],
                    .time = fields[5],
                    .pending = leading_number<std::uint64_t>(fields[6])};
}

}  // namespace reeve::resources
