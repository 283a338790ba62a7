// The reply that a request will be finished with. A handler fills it in, and WebRequest::finish() sends it.
#pragma once

#include <forward_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::containers {

class WebRequest;

/// Finishes a request after its task has ended: a download, a deferred reply, an event stream or a WebSocket. Exactly
/// one of take_over() and cancel() is called. Neither may block.
class Continuation {
 public:
  virtual ~Continuation() = default;

  /// The reply is final, and the request still has its worker. This may block.
  virtual void begin(WebRequest& /*request*/) noexcept {}

  /// The handler and its filters have returned, and the task's slots are free.
  virtual void take_over(std::shared_ptr<WebRequest> request) noexcept = 0;

  /// The request is answered in some other way, as when a filter has thrown.
  virtual void cancel() noexcept {}
};

/// Removes the headers that say something about the body, for when another body replaces it.
void remove_body_headers(std::vector<http::Header>& headers);

class Reply {
 public:
  using Headers = std::vector<http::Header>;

  Reply() = default;
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;

  /// Returns a copy of `text` that lives as long as the reply, for a header or the body to point into.
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }
  Headers keep(const Headers& others);

  /// The first header of that name, in any case.
  std::optional<std::string_view> header(std::string_view name) const;
  void remove_header(std::string_view name);

  /// Adds each header unless the reply has one of that name. Set-Cookie and Vary may stand beside others of their name.
  /// Content-Length and Content-Encoding belong to another body, and are left out.
  void add_missing(http::Headers others);
  void add_missing(const http::Header& other) { add_missing({&other, 1}); }

  /// Makes it a line of plain text, such as "404 Not Found: `detail`", with no other header.
  void set_text(int new_status, std::string_view detail = {});

  void cancel_continuation() noexcept;

  int status = 0;
  Headers headers;
  std::string_view body;
  /// What the handler produced last: a module's answer, or a piece of a file. The fields above may point into it.
  std::string buffer;
  bool is_file = false;
  std::shared_ptr<Continuation> continuation;

  /// Headers that go into whatever reply is sent in the end, even one of the server's own. Each filter that is running
  /// or has failed has an entry, outermost first.
  std::vector<Headers> carried_headers;
  Headers cors_headers;

 private:
  std::forward_list<std::string> kept_;
};

}  // namespace reeve::containers
