#include "server/containers/web/servlet_wire.hpp"

#include <fmt/core.h>

#include "server/containers/boundary/call.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

namespace {

std::size_t packed_size(http::Headers headers) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : headers) bytes += 2 * sizeof(wire::Number) + name.size() + value.size();
  return bytes;
}

/// The fields that follow the body.
void append_later_fields(std::string& message, WebRequest& request, bool is_substitute, std::uint64_t size_on_demand) {
  const Servlet* servlet = request.target().found_servlet();
  const AccessRules& rules = request.module().access_rules();
  const Caller* caller = request.caller().get();
  const auto largest_file = servlet != nullptr ? servlet->descriptor.max_file_size : std::nullopt;
  wire::append(message, request.origin().address,
               servlet != nullptr ? rules.roles_of(caller, servlet->descriptor) : rules.roles_of(caller),
               request.origin().is_secure, is_substitute ? request.head().path : std::string_view{}, size_on_demand,
               largest_file ? *largest_file + 1 : 0);
  if (servlet != nullptr && servlet->registered->is_route()) {
    wire::append(message, path_parameters(servlet->registered->path, request.path_in_module()));
  } else {
    wire::append(message, "");
  }
  wire::append(message, request.attributes);
}

}  // namespace

std::string_view pack_request(WebRequest& request, wire::Number object, wire::Number exchange, BodyAccess access,
                              std::string& storage) {
  const http::Request& head = request.head();
  const WebModule& module = request.module();
  const Servlet* servlet = request.target().found_servlet();
  const WebModule::Match match =
      servlet != nullptr ? request.target().servlet : WebModule::Match{.servlet_path = request.path_in_module()};

  // An error page or a welcome file is given its own path, and the path that the client asked for beside it.
  const bool is_substitute =
      servlet != nullptr && (request.error_status() != 0 || !request.target().substitute_path.empty());
  std::string own_path;
  if (is_substitute) own_path.append(module.context_root()).append(match.servlet_path).append(match.path_info);

  // A body is in a file only for a handler that can read it from there. An error page may lack that, and gets none.
  if (access == BodyAccess::in_message && request.body_file() != nullptr) access = BodyAccess::on_demand;
  const std::string_view body = access == BodyAccess::in_message ? request.body().view() : "";
  const bool is_large = body.size() > http::BodyBuffer::small_size;
  storage.reserve(320 + 3 * head.target.size() + packed_size(head.headers) + (is_large ? 0 : body.size()));
  wire::append(storage, object, exchange, head.method, is_substitute ? std::string_view{own_path} : head.path,
               head.query, module.context_root(), match.servlet_path, match.path_info);
  append_headers(storage, head.headers);

  // A text field is its size followed by its bytes. A large body stays where it is, with the other fields around it.
  wire::append(storage, body.size());
  const std::size_t body_at = storage.size();
  if (!is_large) storage += body;
  append_later_fields(storage, request, is_substitute, access == BodyAccess::on_demand ? request.body_size() : 0);
  return is_large ? request.body().surround(storage, body_at) : storage;
}

void append_headers(std::string& message, http::Headers headers) {
  wire::append(message, packed_size(headers));
  for (const auto& [name, value] : headers) wire::append(message, name, value);
}

void unpack_headers(wire::Reader list, Reply::Headers& headers) {
  headers.clear();
  while (!list.at_end()) {
    const auto [name, value] = list.read<wire::Text, wire::Text>();
    if (!http::is_valid_header_name(name) || !http::is_valid_header_value(value)) {
      throw Failure{REEVE_FAILED, fmt::format("header '{}' holds a line break or another forbidden character", name)};
    }
    headers.push_back({name, value});
  }
}

void unpack_reply_head(wire::Reader& answer, Reply& reply) {
  const auto [status, headers] = answer.read<int, wire::Reader>();
  if (status < 200 || status > 999) throw Failure{REEVE_FAILED, fmt::format("{} is not a status for a reply", status)};
  reply.status = status;
  unpack_headers(headers, reply.headers);
}

void skip_reply_head(wire::Reader& answer) { answer.read<int, wire::Reader>(); }

}  // namespace reeve::containers
