#include "server/resources/cluster/message_headers.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <boost/url/encode.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace reeve::resources {
namespace {

/// Holds, like a URL's query, the properties that cannot be headers of their own.
constexpr const char* packed_properties_header = "Reeve-Properties";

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

}  // namespace reeve::resources
