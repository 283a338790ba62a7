#include "server/http/resource.hpp"

#include <array>

namespace reeve::http {

std::string_view name_of(Resource resource) {
  constexpr std::array<std::string_view, resource_count> names{"connections", "request-bodies", "unsent-replies"};
  return names.at(static_cast<std::size_t>(resource));
}

std::string_view describe_lack_of(Resource resource) {
  constexpr std::array<std::string_view, resource_count> reasons{
      "the application has too many requests open", "the server holds too many large request bodies",
      "the server holds too many large replies that clients have yet to read"};
  return reasons.at(static_cast<std::size_t>(resource));
}

}  // namespace reeve::http
