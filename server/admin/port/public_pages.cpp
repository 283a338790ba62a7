#include "server/admin/port/public_pages.hpp"

#include <algorithm>
#include <array>

#include "server/support/embedded_file.hpp"

namespace reeve {
std::span<const EmbeddedFile> console_files();
std::span<const EmbeddedFile> chart_library();
}  // namespace reeve

namespace reeve::admin {
namespace {

/// With this policy, text from an application could neither run nor fetch anything even if the page took it for HTML.
constexpr std::string_view console_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const EmbeddedFile* console_file_at(std::string_view path) {
  const std::string_view name = path == "/" ? "index.html" : path.substr(1);
  for (const std::span<const EmbeddedFile> files : {console_files(), chart_library()}) {
    if (const auto file = std::ranges::find(files, name, &EmbeddedFile::path); file != files.end()) return &*file;
  }
  return nullptr;
}

std::string_view console_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

void send_public_page(http::Exchange& exchange, int status, std::string_view type, std::string_view text) {
  const std::array headers{http::Header{"Content-Type", type}, http::Header{"Cache-Control", "no-store"},
                           http::Header{"Content-Security-Policy", console_policy},
                           http::Header{"X-Content-Type-Options", "nosniff"},
                           http::Header{"Cross-Origin-Opener-Policy", "same-origin"}};
  exchange.reply(status, headers, text);
}

}  // namespace

bool answer_public_page(http::Exchange& exchange, const HealthChecks& health) {
  const http::Request& request = exchange.request();
  if (request.method != "GET" && request.method != "HEAD") return false;
  if (const std::optional<HealthVerdict> verdict = health.check(request.path)) {
    send_public_page(exchange, verdict->status, "text/plain; charset=utf-8", verdict->text);
    return true;
  }
  const EmbeddedFile* file = console_file_at(request.path);
  if (file != nullptr) send_public_page(exchange, 200, console_type_of(file->path), file->text);
  return file != nullptr;
}

}  // namespace reeve::admin
