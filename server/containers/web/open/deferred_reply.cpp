#include "server/containers/web/open/deferred_reply.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/web/compression.hpp"
#include "server/containers/web/servlet_wire.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/io/alarm.hpp"
#include "server/support/call_context.hpp"

namespace reeve::containers {
namespace {

/// The first outcome counts. It may come before the handler has returned, and then waits for take_over().
class DeferredReply final : public Continuation, public OpenReply, public std::enable_shared_from_this<DeferredReply> {
 public:
  struct Outcome {
    enum class Kind : std::uint8_t { replied, dropped, timed_out, forced, crashed };

    Kind kind;
    std::string reply{};  ///< the fields of REEVE_REPLY
  };

  DeferredReply(WebRequest& request, threads::CapacityHold place)
      : request_(request), context_(request.module().context()), place_(std::move(place)) {
    ++context_.open_replies.deferred_count;
  }

  void time_out_at(TimePoint deadline) {
    timeout_.emplace(context_.services.alarms, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->decide({Outcome::Kind::timed_out});
    });
    timeout_->set(deadline);
  }

  void decide(Outcome outcome) EXCLUDES(mutex_) {
    std::shared_ptr<WebRequest> request;
    {
      const Lock lock{mutex_};
      if (std::exchange(is_decided_, true)) return;
      outcome_ = std::move(outcome);
      request = std::move(keep_alive_);
    }
    if (request) finish();
  }

  bool is_cancelled() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return is_decided_ || request_.is_cancelled();
  }

  void take_over(std::shared_ptr<WebRequest> request) noexcept override {
    Reply& reply = request->reply();
    reply.carried_headers.push_back(reply.keep(reply.headers));
    context_.open_replies.add(shared_from_this());
    {
      const Lock lock{mutex_};
      if (!is_decided_) {
        keep_alive_ = std::move(request);
        return;
      }
    }
    finish();
  }

  void cancel() noexcept override {
    {
      const Lock lock{mutex_};
      is_decided_ = true;
    }
    give_up_place();
  }

  void version_ends(VersionEnd end) noexcept override {
    if (end != VersionEnd::draining)
      decide({end == VersionEnd::forced ? Outcome::Kind::forced : Outcome::Kind::crashed});
  }

 private:
  void give_up_place() {
    place_ = {};
    --context_.open_replies.deferred_count;
  }

  /// The caller holds the request. The place is freed first, so that a client which hears the reply finds room.
  void finish() {
    // This thread may be working for another request, or for none.
    const CallScope scope{request_.telemetry().context_for(), context_.application, ""};
    give_up_place();
    switch (outcome_.kind) {
      case Outcome::Kind::replied: send_reply(); break;
      case Outcome::Kind::crashed: request_.finish_after(HandlerResult::crashed); break;
      case Outcome::Kind::forced:
        request_.refuse(503, "stopped", "the application was stopped or replaced before the reply was ready");
        break;
      case Outcome::Kind::timed_out:
        request_.count_refusal("its deferred reply was not ended in time");
        request_.answer(504, "the reply was not ready in time");
        break;
      case Outcome::Kind::dropped:
        // To drop a reply whose client has gone is no fault.
        if (!request_.is_cancelled())
          context_.log.warn("the deferred reply to {} was dropped without end()", request_.describe());
        request_.finish_after(HandlerResult::failed);
        break;
    }
  }

  void send_reply() {
    HandlerResult result = HandlerResult::replied;
    try {
      Reply& reply = request_.reply();
      reply.buffer = std::move(outcome_.reply);
      wire::Reader fields{reply.buffer};
      unpack_reply_head(fields, reply);
      reply.body = fields.next<wire::Text>();
      reply.add_missing(reply.carried_headers.back());
      compress_reply(request_);
    } catch (const std::exception& error) {
      result = result_of_failure(request_, error, "its deferred reply");
    }
    request_.finish_after(result);
  }

  WebRequest& request_;          ///< valid until the outcome has been decided, and then for whoever finishes it
  ApplicationContext& context_;  ///< as request_
  threads::CapacityHold place_;
  Outcome outcome_{};  ///< written once, under the mutex

  mutable Mutex mutex_;  ///< no other lock is taken under it
  bool is_decided_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<WebRequest> keep_alive_ GUARDED_BY(mutex_);  ///< on request_, from take_over() until the outcome
  std::optional<io::Alarm> timeout_;
};

class DeferredReplyHandle final : public HandleTarget {
 public:
  DeferredReplyHandle(std::shared_ptr<DeferredReply> reply, const VersionState& version)
      : reply_(std::move(reply)), version_(version) {}
  DeferredReplyHandle(const DeferredReplyHandle&) = delete;
  DeferredReplyHandle& operator=(const DeferredReplyHandle&) = delete;
  ~DeferredReplyHandle() override { reply_->decide({version_.has_crashed() ? Kind::crashed : Kind::dropped}); }

  bool receive(Call& call) override {
    if (call.operation == REEVE_REPLY) {
      const auto [status, headers, body] = call.message.read<int, wire::Text, wire::Text>();
      reply_->decide({Kind::replied, wire::pack(status, headers, body)});
    } else if (call.operation == REEVE_IS_CANCELLED) {
      call.reply(reply_->is_cancelled());
    } else {
      return false;
    }
    return true;
  }

 private:
  using Kind = DeferredReply::Outcome::Kind;

  const std::shared_ptr<DeferredReply> reply_;
  const VersionState& version_;
};

}  // namespace

void defer_reply(WebRequest& request, Call& call) {
  Quota::Permit handle = call.library.handles().reserve();
  TimePoint deadline = call.next_deadline();
  if (const auto& timeout = request.module().reply_options().deferred_timeout; deadline == never && timeout) {
    deadline = after(Clock::now(), *timeout);
  }
  const auto reply = std::make_shared<DeferredReply>(request, request.task().hold_capacity());
  request.reply().continuation = reply;
  reply->time_out_at(deadline);
  call.reply(call.library.handles().add(std::make_shared<DeferredReplyHandle>(reply, request.module().context().state),
                                        std::move(handle)));
}

}  // namespace reeve::containers
