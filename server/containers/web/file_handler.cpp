#include "server/containers/web/file_handler.hpp"

#include <string>

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

HandlerResult FileHandler::handle(WebRequest& request) const noexcept try {
  FileReply file{*request.target().file, request.head()};
  if (!file.open()) {
    request.count_refusal("the version's files have been removed");
    return HandlerResult::rejected;
  }

  Reply& reply = request.reply();
  reply.status = file.status();
  for (const auto& [name, value] : file.headers()) reply.headers.push_back({name, reply.keep(std::string{value})});
  for (file.read(reply.buffer); file.remaining() > 0; file.read(reply.buffer)) {
    if (request.module().context().forced || !request.stream(reply.buffer)) return HandlerResult::client_gone;
  }
  reply.body = reply.buffer;
  return HandlerResult::replied;
} catch (const std::exception& error) {
  request.module().context().log.error("{} failed: {}", request.describe(), error.what());
  return HandlerResult::failed;
}

}  // namespace reeve::containers
