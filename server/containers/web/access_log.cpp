#include "server/containers/web/access_log.hpp"

#include <array>
#include <chrono>
#include <ctime>
#include <string>
#include <vector>

#include "server/support/utf8.hpp"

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

std::string common_line(const http::Request& request, const AccessRecord& record, const LogContext& context) {
  std::string line = fmt::format(
      R"({} - {} [{}] "{} {} {}" {} {} app={} wm={} wait={:.3f} thread={:.3f} refused={} trace_id={})", record.client,
      access_field(record.caller != nullptr ? record.caller->user : ""), access_time(), access_field(request.method),
      access_field(request.target), request.protocol, record.status, record.bytes, access_field(record.application),
      access_field(record.work_manager), to_milliseconds(record.queue_wait), to_milliseconds(record.thread_time),
      access_field(record.refusal), to_hex(context.trace));
  // The prefix keeps a log field from passing for one of the line's own.
  for (const LogField& field : context.fields)
    line += fmt::format(" context.{}={}", field.name, access_field(field.value));
  return line;
}

std::vector<JsonMember> json_details(const http::Request& request, const AccessRecord& record) {
  const auto text = [](std::string_view bytes) { return bytes.empty() ? "" : to_json_string(bytes); };
  const auto milliseconds = [](Duration span) { return fmt::format("{:.3f}", to_milliseconds(span)); };
  return {{"client", text(record.client)},
          {"user", text(record.caller != nullptr ? record.caller->user : "")},
          {"method", text(request.method)},
          {"target", text(request.target)},
          {"protocol", text(request.protocol)},
          {"status", std::to_string(record.status)},
          {"bytes", std::to_string(record.bytes)},
          {"component", text(record.component)},
          {"duration_ms", milliseconds(record.duration)},
          {"wait_ms", milliseconds(record.queue_wait)},
          {"thread_ms", milliseconds(record.thread_time)},
          {"refused", text(record.refusal)}};
}

}  // namespace

void AccessLog::write(const http::Request& request, const AccessRecord& record) const {
  LogContext context = LogContext::current();
  if (!json_) return file_.write(LogLevel::info, common_line(request, record, context));
  context.thread = {};
  context.application = record.application;
  context.work_manager = record.work_manager;
  const std::string message = fmt::format("{} {} {}", request.method, to_valid_utf8(request.path, 256), record.status);
  file_.write(LogLevel::info,
              json_->format({std::chrono::system_clock::now(), LogLevel::info, "reeve.access", message, context},
                            json_details(request, record)));
}

}  // namespace reeve::containers
