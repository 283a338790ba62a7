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

void log_access(const Logger& log, std::string_view client, const http::Request& request, const AccessRecord& record) {
  log.info(R"({} - {} [{}] "{} {} {}" {} {} app={} wm={} wait={:.3f} thread={:.3f} refused={})", client,
           access_field(record.caller != nullptr ? record.caller->user : ""), access_time(),
           access_field(request.method), access_field(request.target), request.protocol, record.status, record.bytes,
           access_field(record.application), access_field(record.work_manager), to_milliseconds(record.queue_wait),
           to_milliseconds(record.thread_time), access_field(record.refusal));
}

}  // namespace reeve::containers
