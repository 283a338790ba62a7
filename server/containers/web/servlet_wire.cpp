#include "server/containers/web/servlet_wire.hpp"

#include <fmt/core.h>

#include "server/containers/boundary/call.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

std::string_view pack_request(WebRequest& request, wire::Number servlet, wire::Number exchange, std::string& storage) {
  const http::Request& head = request.head();
  const WebModule& module = request.module();
  const WebModule::Match& match = request.target().servlet;

  // An error page or a welcome file is given its own path, and the path that the client asked for beside it.
  const bool is_substitute = request.error_status() != 0 || !request.target().welcome_path.empty();
  std::string own_path;
  if (is_substitute) own_path.append(module.context_root()).append(match.servlet_path).append(match.path_info);

  std::size_t header_bytes = 0;
  for (const auto& [name, value] : head.headers) header_bytes += 2 * sizeof(wire::Number) + name.size() + value.size();

  const std::string_view body = request.body().view();
  const bool is_large = body.size() > http::BodyBuffer::small_size;
  storage.reserve(256 + 3 * head.target.size() + header_bytes + (is_large ? 0 : body.size()));
  wire::append(storage, servlet, exchange, head.method, is_substitute ? std::string_view{own_path} : head.path,
               head.query, module.context_root(), match.servlet_path, match.path_info, header_bytes);
  for (const auto& [name, value] : head.headers) wire::append(storage, name, value);

  // A text field is its size followed by its bytes. A large body stays where it is, with the other fields around it.
  wire::append(storage, body.size());
  const std::size_t body_at = storage.size();
  if (!is_large) storage += body;
  wire::append(storage, request.origin().address,
               module.access_rules().roles_of(request.caller().get(), request.target().found_servlet()->descriptor),
               request.origin().is_secure, is_substitute ? head.path : std::string_view{});
  return is_large ? request.body().surround(storage, body_at) : storage;
}

void unpack_reply_head(wire::Reader& answer, Reply& reply) {
  auto [status, headers] = answer.read<int, wire::Reader>();
  if (status < 200 || status > 999) throw Failure{REEVE_FAILED, fmt::format("{} is not a status for a reply", status)};
  reply.status = status;
  reply.headers.clear();
  bool has_type = false;
  while (!headers.at_end()) {
    const auto [name, value] = headers.read<wire::Text, wire::Text>();
    if (!http::is_valid_header_name(name) || !http::is_valid_header_value(value)) {
      throw Failure{REEVE_FAILED, fmt::format("header '{}' holds a line break or another forbidden character", name)};
    }
    has_type = has_type || http::same_name(name, "Content-Type");
    reply.headers.push_back({name, value});
  }
  if (!has_type && status != 204 && status != 304)
    reply.headers.push_back({"Content-Type", "text/plain; charset=utf-8"});
}

void skip_reply_head(wire::Reader& answer) { answer.read<int, wire::Reader>(); }

}  // namespace reeve::containers
