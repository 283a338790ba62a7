#include "server/http/exchange.hpp"

#include <algorithm>
#include <utility>

#include "server/support/mutex.hpp"

namespace reeve::http {
namespace {

/// write() waits while more than this is unsent. It also sends no more at a time, so a huge piece is never copied
/// whole.
constexpr std::size_t write_slice = std::size_t{256} << 10;

/// The event thread keeps the write time-out, and ends this wait by dropping the client.
void wait_until_writable(Exchange& exchange) {
  struct {
    Mutex mutex;
    Condition changed;
    bool is_ready = false;
  } signal;
  exchange.when_sent(write_slice, [&signal] {
    const Lock lock{signal.mutex};
    signal.is_ready = true;
    signal.changed.notify_one();
  });
  const Lock lock{signal.mutex};
  while (!signal.is_ready) signal.changed.wait(signal.mutex);
}

class WholeBodyReader final : public BodyReader {
 public:
  WholeBodyReader(Exchange& exchange, Handler handler) : exchange_(exchange), handler_(std::move(handler)) {}

  void body_ended() override { handler_(exchange_); }
  void body_failed(const Rejection& rejection) noexcept override { exchange_.reject(rejection); }

 private:
  Exchange& exchange_;
  const Handler handler_;
};

}  // namespace

bool Exchange::write(std::string_view piece) noexcept {
  do {
    if (!piece.empty() && unsent() > write_slice) wait_until_writable(*this);
    if (!send(piece.substr(0, write_slice))) return false;
    piece.remove_prefix(std::min(write_slice, piece.size()));
  } while (!piece.empty());
  return true;
}

Handler after_whole_body(Handler handler) {
  return [handler = std::move(handler)](Exchange& exchange) {
    if (exchange.has_unread_body()) {
      exchange.read_body(std::make_shared<WholeBodyReader>(exchange, handler));
    } else {
      handler(exchange);
    }
  };
}

}  // namespace reeve::http
