#include "server/containers/web/exchange_call.hpp"

#include <utility>

#include "server/containers/boundary/exchange_scope.hpp"
#include "server/containers/web/open/deferred_reply.hpp"
#include "server/containers/web/open/event_stream.hpp"
#include "server/containers/web/open/open_socket.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

void ExchangeCall::serve() {
  take_reply(call_module(*request_.target().found_servlet()->object, REEVE_SERVE, BodyAccess::in_message));
}

void ExchangeCall::filter(const Interceptor& filter, std::function<void()> next) {
  Reply& reply = request_.reply();
  next_ = std::move(next);
  level_ = reply.carried_headers.size();
  reply.carried_headers.emplace_back();
  take_reply(call_module(*filter.object, REEVE_SERVE, BodyAccess::on_demand));
  // Its answer has its own headers. Any later entries are those of filters whose failure it has caught.
  for (; reply.carried_headers.size() > *level_ + 1; reply.carried_headers.pop_back()) {
    reply.add_missing(reply.carried_headers.back());
  }
  reply.carried_headers.pop_back();
}

bool ExchangeCall::authenticate() {
  is_authenticator_ = true;
  const wire::Reader answer =
      call_module(*request_.module().authenticator()->object, REEVE_AUTHENTICATE, BodyAccess::none);
  auto [status, headers, body, is_proven, user, groups, tenant] =
      wire::Reader{answer}
          .read<int, wire::Text, wire::Text, bool, std::string, std::vector<std::string>, std::string>();
  if (status != 0) {
    take_reply(answer);
    return false;
  }
  if (!is_proven) return true;
  if (user.empty()) throw Failure{REEVE_FAILED, "it returned a Caller without a user"};
  request_.set_caller(std::make_shared<const Caller>(Caller{std::move(user), std::move(groups), std::move(tenant)}));
  return true;
}

wire::Reader ExchangeCall::call_module(const ModuleObject& object, std::uint32_t operation, BodyAccess body) {
  // The number only has to catch a Request that is used after its handler has returned, or by another thread.
  static thread_local wire::Number calls_on_this_thread = 0;
  const wire::Number number = reinterpret_cast<std::uintptr_t>(&request_) ^ (++calls_on_this_thread << 48U);
  const ExchangeScope scope{*this, number};
  std::string storage;
  std::string& answer = request_.reply().buffer;
  answer = object.send(operation, pack_request(request_, object.handle(), number, body, storage));
  return wire::Reader{answer};
}

void ExchangeCall::take_reply(wire::Reader answer) {
  Reply& reply = request_.reply();
  take_head(answer);
  reply.body = answer.next<wire::Text>();
  if (request_.is_streaming()) return;
  if (file_ || reply.status != status_to_continue_ || !reply.body.empty()) reply.cancel_continuation();
  if (file_ && reply.body.empty()) std::move(*file_).send_in_reply_to(request_);
}

/// Every answer and every streamed piece starts with a head. Once streaming has begun, it is passed over.
void ExchangeCall::take_head(wire::Reader& answer) {
  Reply& reply = request_.reply();
  if (request_.is_streaming()) {
    skip_reply_head(answer);
    reply.headers.clear();
    return;
  }
  unpack_reply_head(answer, reply);
  if (request_.error_status() != 0 && reply.status == 200) reply.status = request_.error_status();
}

bool ExchangeCall::receive(Call& call) {
  switch (call.operation) {
    case REEVE_STREAM: stream(call.message); break;
    case REEVE_IS_CANCELLED: call.reply(request_.is_cancelled()); break;
    case REEVE_NEXT: run_next(call); break;
    case REEVE_KEEP_HEADERS: carry_headers(call.message); break;
    case REEVE_READ_BODY: read_body(call); break;
    case REEVE_SEND_FILE: file_.emplace(call.message.next<std::string>(), request_.module().descriptor()); break;
    case REEVE_WITHDRAW_REPLY:
      file_.reset();
      request_.reply().cancel_continuation();
      call.reply(!request_.is_streaming());
      break;
    case REEVE_DEFER:
      require_unanswered();
      defer_reply(request_, call);
      break;
    case REEVE_OPEN_EVENT_STREAM:
      require_unanswered();
      save_session();
      take_head(call.message);
      open_event_stream(request_, call);
      break;
    case REEVE_ACCEPT_SOCKET: accept_socket(request_, call); break;
    default: return request_.session().receive(call, request_.is_streaming() || is_authenticator_);
  }
  return true;
}

void ExchangeCall::require_unanswered() const {
  if (request_.reply().continuation || request_.is_streaming() || file_ || is_authenticator_) {
    throw Failure{REEVE_FAILED, "the request has its reply already"};
  }
}

void ExchangeCall::save_session() const {
  if (SessionAccess* session = request_.used_session()) session->save();
}

void ExchangeCall::stream(wire::Reader& piece) {
  if (request_.reply().continuation || file_ || is_authenticator_) {
    throw Failure{REEVE_FAILED, "a file, a deferred reply or an event stream cannot be flushed"};
  }
  // Nothing follows the head of a reply that has no body, so the server would never learn that its client has gone.
  if (request_.is_streaming() && !request_.can_have_reply_body()) {
    throw Failure{REEVE_CLIENT_GONE, "the reply has no body, and its head has been sent"};
  }
  save_session();
  take_head(piece);
  const bool is_written = request_.write(piece.next<wire::Text>());
  request_.reply().headers.clear();  // they point into the piece
  if (is_written) return;
  if (request_.is_client_gone()) throw Failure{REEVE_CLIENT_GONE, "the client has gone"};
  throw Failure{REEVE_FAILED, "the reply is longer than its Content-Length"};
}

void ExchangeCall::run_next(Call& call) {
  if (!next_) throw Failure{REEVE_FAILED, "a filter calls next() at most once"};
  require_unanswered();
  carry_headers(call.message);
  request_.attributes = call.message.next<std::string>();
  Reply& reply = request_.reply();
  std::exchange(next_, nullptr)();
  reply.add_missing(reply.carried_headers.at(*level_));
  status_to_continue_ = reply.status;
  call.reply(reply.status);
  append_headers(call.answer, reply.headers);
  call.reply(reply.body, request_.is_streaming());
}

void ExchangeCall::carry_headers(wire::Reader& message) {
  if (!level_) throw Failure{REEVE_FAILED, "only a filter may do that"};
  Reply& reply = request_.reply();
  Reply::Headers headers;
  unpack_headers(message.next<wire::Reader>(), headers);
  reply.carried_headers.at(*level_) = reply.keep(headers);
}

void ExchangeCall::read_body(Call& call) const {
  const auto [offset, size] = call.message.read<std::uint64_t, std::size_t>();
  if (is_authenticator_ || size > REEVE_LARGEST_BODY_PIECE || offset > request_.body_size() ||
      size > request_.body_size() - offset) {
    throw Failure{REEVE_FAILED, "the module asked for a part that the body does not have"};
  }
  if (const UploadFile* file = request_.body_file()) {
    call.reply(file->read(offset, size));
  } else {
    call.reply(request_.body().view().substr(offset, size));
  }
}

}  // namespace reeve::containers
