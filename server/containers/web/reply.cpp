#include "server/containers/web/reply.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace reeve::containers {

void remove_body_headers(std::vector<http::Header>& headers) {
  std::erase_if(headers, [](const http::Header& header) {
    return http::same_name(header.name, "Content-Type") || http::same_name(header.name, "Content-Length") ||
           http::same_name(header.name, "Content-Encoding");
  });
}

Reply::Headers Reply::keep(const Headers& others) {
  Headers copies;
  copies.reserve(others.size());
  for (const auto& [name, value] : others) copies.push_back({keep(std::string{name}), keep(std::string{value})});
  return copies;
}

std::optional<std::string_view> Reply::header(std::string_view name) const {
  return http::Request{.headers = headers}.header(name);
}

void Reply::remove_header(std::string_view name) {
  std::erase_if(headers, [name](const http::Header& each) { return http::same_name(each.name, name); });
}

void Reply::add_missing(http::Headers others) {
  const std::size_t own_count = headers.size();
  for (const http::Header& other : others) {
    if (http::same_name(other.name, "Content-Length") || http::same_name(other.name, "Content-Encoding")) continue;
    const bool may_repeat = http::same_name(other.name, "Set-Cookie") || http::same_name(other.name, "Vary");
    const auto replaces_it = [&](const http::Header& own) {
      return http::same_name(own.name, other.name) && (!may_repeat || own.value == other.value);
    };
    if (std::ranges::none_of(std::span{headers}.first(own_count), replaces_it)) headers.push_back(other);
  }
}

void Reply::set_text(int new_status, std::string_view detail) {
  status = new_status;
  headers = {{"Content-Type", "text/plain; charset=utf-8"}};
  body = keep(fmt::format("{} {}{}{}\n", status, http::reason_phrase(status), detail.empty() ? "" : ": ", detail));
}

void Reply::cancel_continuation() noexcept {
  if (const auto cancelled = std::exchange(continuation, nullptr)) cancelled->cancel();
}

}  // namespace reeve::containers
