#include "server/containers/web/handler.hpp"

#include <string>
#include <vector>

#include <fmt/format.h>

#include "server/containers/boundary/module_transport.hpp"
#include "server/containers/data/lease_handle.hpp"
#include "server/containers/web/admission.hpp"
#include "server/containers/web/compression.hpp"
#include "server/containers/web/exchange_call.hpp"
#include "server/containers/web/file_handler.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

/// The server runs the chain, since a filter and the handler behind it may be in different libraries. A filter's call
/// of next() comes back here, on the same worker.
class FilterChain {
 public:
  explicit FilterChain(WebRequest& request) : request_(request) {}

  HandlerResult run() noexcept {
    try {
      const WebModule::Match& page = request_.target().servlet;
      const bool is_error_page = request_.error_status() != 0;
      const std::string page_path = is_error_page ? std::string{page.servlet_path}.append(page.path_info) : "";
      filters_ = request_.module().filters_for(is_error_page ? page_path : request_.path_in_module(), request_.target(),
                                               is_error_page);
      run_from(0);
      return is_cut_short_ ? HandlerResult::failed : HandlerResult::replied;
    } catch (const std::exception& error) {
      return result_of_failure(request_, error, describe(first_to_fail_.value_or(0)));
    }
  }

 private:
  void run_from(std::size_t position) {
    try {
      if (position < filters_.size()) {
        ExchangeCall{request_}.filter(*filters_[position], [this, position] { run_from(position + 1); });
      } else if (request_.target().found_servlet() != nullptr) {
        ExchangeCall{request_}.serve();
      } else if (request_.target().file != nullptr) {
        serve_static_file(request_);
      } else {
        set_reply_without_handler(request_);
      }
      first_to_fail_.reset();  // this filter has caught what was thrown inside it
    } catch (const std::exception&) {
      if (!first_to_fail_) first_to_fail_ = position;
      request_.reply().cancel_continuation();
      is_cut_short_ = request_.is_streaming();
      throw;
    }
  }

  std::string describe(std::size_t position) const {
    if (position < filters_.size()) return fmt::format("filter '{}'", filters_[position]->name);
    const Servlet* servlet = request_.target().found_servlet();
    if (servlet == nullptr) return "a static file";
    return fmt::format("{} '{}'", servlet->registered->is_route() ? "route" : "servlet", servlet->descriptor.name);
  }

  WebRequest& request_;
  std::vector<const Interceptor*> filters_;
  std::optional<std::size_t> first_to_fail_;
  bool is_cut_short_ = false;  ///< a part of the reply went out before a failure, so no filter can mend it
};

HandlerResult run_with_error_page(WebRequest& request) {
  const HandlerResult result = FilterChain{request}.run();
  Reply& reply = request.reply();
  const bool has_failed = result == HandlerResult::failed;
  const bool is_bare_error =
      result == HandlerResult::replied && reply.status >= 400 && reply.body.empty() && !reply.continuation;
  if (request.is_streaming() || !(has_failed || is_bare_error)) return result;
  if (!request.turn_to_error_servlet(has_failed ? 500 : reply.status)) return result;

  // Headers such as WWW-Authenticate and cookies still hold when the error page supplies the body.
  if (is_bare_error) reply.carried_headers.push_back(reply.keep(reply.headers));
  for (Reply::Headers& headers : reply.carried_headers) {
    remove_body_headers(headers);
  }
  const HandlerResult page_result = FilterChain{request}.run();
  // The first handler has run. If the process has ended since, the request must not be tried again from the start.
  return page_result == HandlerResult::not_delivered ? result : page_result;
}

}  // namespace

HandlerResult run_handlers(WebRequest& request) noexcept try {
  const LeaseScope leases;
  request.module().sessions().touch(request.head());
  const HandlerResult result = finish_with_session(request, run_with_error_page(request));
  if (result == HandlerResult::replied && !request.is_streaming()) compress_reply(request);
  if (result == HandlerResult::replied && request.reply().continuation) request.reply().continuation->begin(request);
  return result;
} catch (const std::exception& error) {
  request.reply().cancel_continuation();
  return result_of_failure(request, error, "the server");
}

HandlerResult finish_with_session(WebRequest& request, HandlerResult result) noexcept {
  SessionAccess* session = request.used_session();
  if (session == nullptr) return result;
  try {
    if (result != HandlerResult::crashed && result != HandlerResult::not_delivered) session->save();
  } catch (const std::exception& error) {
    request.reply().cancel_continuation();
    result = result_of_failure(request, error, "storing its session");
  }
  session->release();
  return result;
}

HandlerResult result_of_failure(WebRequest& request, const std::exception& error, std::string_view where) noexcept {
  if (const auto* crash = dynamic_cast<const ProcessFailure*>(&error)) {
    return crash->delivered ? HandlerResult::crashed : HandlerResult::not_delivered;
  }
  const auto* failure = dynamic_cast<const Failure*>(&error);
  if (failure != nullptr && failure->status() == REEVE_CLIENT_GONE) return HandlerResult::client_gone;
  if (failure != nullptr && failure->status() == REEVE_REJECTED) {
    request.count_refusal(error.what());
    return HandlerResult::rejected;
  }
  request.module().context().log.error("{} failed in {}: {}", request.describe(), where, error.what());
  return HandlerResult::failed;
}

}  // namespace reeve::containers
