#include "server/http/internal/target.hpp"

#include <algorithm>
#include <charconv>

#include "server/http/message.hpp"

namespace reeve::http {
namespace {

std::string_view append_decoded(std::string_view segment, std::string& out) {
  for (std::size_t escape = segment.find('%'); escape != std::string_view::npos; escape = segment.find('%')) {
    const std::string_view digits = segment.substr(escape + 1, 2);
    unsigned char byte = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    if (parsed.ptr - digits.data() != 2) return "the path has a broken percent escape";
    if (byte == '/') return "the path has an encoded slash";
    if (byte == 0) return "the path has an encoded NUL";
    out += segment.substr(0, escape);
    out += static_cast<char>(byte);
    segment.remove_prefix(escape + 3);
  }
  out += segment;
  return {};
}

}  // namespace

std::optional<Target> split_target(std::string_view target) {
  if (target.find('#') != std::string_view::npos) return std::nullopt;
  Target parts;
  if (const std::size_t mark = target.find('?'); mark != std::string_view::npos) {
    parts.query = target.substr(mark + 1);
    target = target.substr(0, mark);
  }
  if (!target.starts_with('/')) {
    const std::size_t colon = target.find("://");
    const std::string_view scheme = target.substr(0, colon);
    if (colon == std::string_view::npos || !(same_name(scheme, "http") || same_name(scheme, "https"))) {
      return std::nullopt;
    }
    target.remove_prefix(colon + 3);
    parts.authority = target.substr(0, target.find('/'));
    if (parts.authority.empty() || parts.authority.front() == ':' || !is_valid_host(parts.authority))
      return std::nullopt;
    target.remove_prefix(parts.authority.size());
  }
  parts.path = target.empty() ? "/" : target;
  return parts;
}

bool is_valid_host(std::string_view host) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    if (!std::ranges::all_of(host.substr(colon + 1), is_digit)) return false;
    host = host.substr(0, colon);
  }
  const bool is_literal = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  return std::ranges::all_of(is_literal ? host.substr(1, host.size() - 2) : host, [&](char c) {
    return (c >= 'a' && c <= 'z') || is_digit(c) || (c >= 'A' && c <= 'Z') || (c == ':' && is_literal) ||
           std::string_view{".-_~%!$&'()*+,;="}.find(c) != std::string_view::npos;
  });
}

std::string_view normalise_path(std::string_view path, std::string& out) {
  out.clear();
  bool names_folder = true;
  while (!path.empty()) {
    path.remove_prefix(1);
    const std::string_view segment = path.substr(0, path.find('/'));
    path.remove_prefix(segment.size());

    // Parameters go first and dots are judged last, so that "..;x" and "%2e%2e" are both "..".
    const std::size_t start = out.size();
    out += '/';
    const std::string_view problem = append_decoded(segment.substr(0, segment.find(';')), out);
    if (!problem.empty()) return problem;

    const std::string_view name = std::string_view{out}.substr(start + 1);
    const bool climbs = name == "..";
    if (climbs && start == 0) return "the path climbs above the root";
    names_folder = climbs || name.empty() || name == ".";
    if (names_folder) out.resize(climbs ? out.rfind('/', start - 1) : start);
  }
  if (names_folder) out += '/';
  return {};
}

}  // namespace reeve::http
