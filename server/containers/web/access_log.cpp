#include "server/containers/web/access_log.hpp"

#include <array>
#include <ctime>
#include <string>

namespace reeve::containers {
namespace {

/// Whatever a client sent, it stays one field of one line.
std::string access_field(std::string_view text) {
  std::string field = text.empty() ? "-" : "";
  for (const unsigned char byte : text) {
    const bool plain = byte > ' ' && byte != 0x7F && byte != '"' && byte != '\\';
    field += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return field;
}

std::string access_time() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%d/%b/%Y:%H:%M:%S %z", &local)};
}

}  // namespace

void log_access(const Logger& log, std::string_view client, const http::Request& request, const Outcome& outcome) {
  log.info(R"({} - {} [{}] "{} {} HTTP/1.{}" {} {} app={} wm={} wait={:.3f} thread={:.3f} refused={})", client,
           access_field(outcome.caller != nullptr ? outcome.caller->user : ""), access_time(),
           access_field(request.method), access_field(request.target), request.is_http_1_0 ? 0 : 1, outcome.status,
           outcome.bytes, access_field(outcome.application), access_field(outcome.work_manager),
           to_milliseconds(outcome.queue_wait), to_milliseconds(outcome.thread_time), access_field(outcome.refusal));
}

}  // namespace reeve::containers
