#include "server/containers/web/servlet_handler.hpp"

#include <cstdint>
#include <string>

#include "server/containers/boundary/exchange_scope.hpp"
#include "server/containers/boundary/module_transport.hpp"
#include "server/containers/web/servlet_wire.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

/// One call of a servlet. It lives on the worker's stack.
class ServletCall final : private HandleTarget {
 public:
  explicit ServletCall(WebRequest& request) : request_(request) {}

  /// Throws Failure.
  void run() {
    // The number only has to catch a Request that is used after its handler has returned, or by another thread.
    static thread_local wire::Number calls_on_this_thread = 0;
    const wire::Number number = reinterpret_cast<std::uintptr_t>(&request_) ^ (++calls_on_this_thread << 48U);
    const ExchangeScope scope{*this, number};

    const auto& servlet = *request_.target().found_servlet()->object;
    std::string storage;
    Reply& reply = request_.reply();
    reply.buffer = servlet.send(REEVE_SERVE, pack_request(request_, servlet.handle(), number, storage));
    wire::Reader answer{reply.buffer};
    take_head(answer);
    reply.body = answer.next<wire::Text>();
  }

 private:
  bool receive(Call& call) override {
    if (call.operation == REEVE_STREAM) {
      stream(call.message);
    } else if (call.operation == REEVE_IS_CANCELLED) {
      call.reply(request_.is_cancelled());
    } else {
      return request_.session().receive(call, request_.is_streaming());
    }
    return true;
  }

  void stream(wire::Reader& piece) {
    // Nothing follows the head of a reply that has no body, so the server would never learn that its client has gone.
    if (request_.is_streaming() && !request_.can_have_reply_body()) {
      throw Failure{REEVE_CLIENT_GONE, "the reply has no body, and its head has been sent"};
    }
    take_head(piece);
    if (request_.write(piece.next<wire::Text>())) return;
    if (request_.is_client_gone()) throw Failure{REEVE_CLIENT_GONE, "the client has gone"};
    throw Failure{REEVE_FAILED, "the reply is longer than its Content-Length"};
  }

  /// Every answer and every streamed piece starts with a head. Once streaming has begun, it is passed over.
  void take_head(wire::Reader& answer) {
    if (request_.is_streaming()) {
      skip_reply_head(answer);
      return;
    }
    Reply& reply = request_.reply();
    unpack_reply_head(answer, reply);
    if (request_.error_status() != 0 && reply.status == 200) reply.status = request_.error_status();
    if (const std::string_view cookie = request_.session_cookie(); !cookie.empty()) {
      reply.headers.push_back({"Set-Cookie", cookie});
    }
  }

  WebRequest& request_;
};

}  // namespace

HandlerResult ServletHandler::handle(WebRequest& request) const noexcept {
  try {
    ServletCall{request}.run();
    return HandlerResult::replied;
  } catch (const ProcessFailure& crash) {
    return crash.delivered ? HandlerResult::crashed : HandlerResult::not_delivered;
  } catch (const std::exception& error) {
    const auto* failure = dynamic_cast<const Failure*>(&error);
    if (failure != nullptr && failure->status() == REEVE_CLIENT_GONE) return HandlerResult::client_gone;
    if (failure != nullptr && failure->status() == REEVE_REJECTED) {
      request.count_refusal(error.what());
      return HandlerResult::rejected;
    }
    request.module().context().log.error("{} failed in servlet '{}': {}", request.describe(),
                                         request.target().found_servlet()->descriptor.name, error.what());
    return HandlerResult::failed;
  }
}

}  // namespace reeve::containers
