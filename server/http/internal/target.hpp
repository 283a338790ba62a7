// Takes a request's target apart (RFC 9112, 3.2) and gives its path the one spelling that everything else sees.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reeve::http {

/// Views into the target, except that a missing path is "/".
struct Target {
  std::string_view authority;  ///< only in the absolute form
  std::string_view path;
  std::string_view query;
};

/// Empty unless `target` is in origin form or absolute form.
std::optional<Target> split_target(std::string_view target);

/// Whether `host` is a name or an address in brackets, with or without a port.
bool is_valid_host(std::string_view host);

/// Writes the form that Request::path describes into `out`. Returns what is wrong with `path`, or nothing.
[[nodiscard]] std::string_view normalise_path(std::string_view path, std::string& out);

}  // namespace reeve::http
