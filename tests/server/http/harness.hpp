// A real Server on loopback, and a client that sends exactly the bytes it is given.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include <gmock/gmock.h>

#include "server/http/server.hpp"
#include "server/io/event_pool.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

/// Only a guard against hangs.
inline constexpr std::chrono::seconds patience{20};

template <typename Item>
class Mailbox {
 public:
  void put(Item item) {
    const Lock lock{mutex_};
    items_.push_back(std::move(item));
    filled_.notify_all();
  }

  Item take() {
    const Lock lock{mutex_};
    while (items_.empty()) {
      if (!filled_.wait(mutex_, Clock::now() + patience)) throw std::runtime_error{"nothing arrived"};
    }
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  std::size_t size() {
    const Lock lock{mutex_};
    return items_.size();
  }

 private:
  Mutex mutex_;
  Condition filled_;
  std::deque<Item> items_ GUARDED_BY(mutex_);
};

/// For what can only be polled.
bool eventually(const std::function<bool()>& holds);

struct WireReply {
  int status = 0;
  std::string head;
  std::string body;  ///< without chunk framing
};

class WireClient {
 public:
  enum class Ending : std::uint8_t { orderly, reset };

  /// Its receive buffer is small, so that a reply of a few megabytes cannot be sent at once.
  WireClient();
  explicit WireClient(std::uint16_t port) : WireClient() { connect(port); }

  void connect(std::uint16_t port);
  void send(std::string_view bytes);
  void half_close();
  void reset();

  WireReply read_head();
  WireReply read_reply();
  std::string read_exactly(std::size_t size);
  /// A big-endian number.
  std::size_t read_number(std::size_t bytes);
  /// Reads to the end of the connection; what came is left in `rest`.
  Ending read_to_end();

  std::string rest;

 private:
  std::optional<Ending> fill();
  std::string read_until(std::string_view end);

  UniqueFd fd_;
};

std::string get(std::string_view target, std::string_view more_headers = {});

std::string big_endian(std::size_t number, unsigned bytes);

/// `size` bytes in which a lost, repeated or misplaced piece shows.
std::string patterned(std::size_t size);

/// `/hold` hands its exchange to the test. Other paths answer at once with "METHOD PATH?QUERY BODY".
class HttpTest : public testing::Test {
 protected:
  void start(const Limits& limits = {}, Handler handler = {});
  /// As start(), but the handler is called before the body has been read.
  void start_at_head(const Limits& limits, Handler handler);

  Exchange& held() { return *exchanges.take(); }

  /// Returns once the event threads have done what they were asked before.
  void settle();

  struct LogLines : LogChannel {
    void write(LogLevel /*level*/, std::string_view message) noexcept override { lines.put(std::string{message}); }
    Mailbox<std::string> lines;
  };

  std::shared_ptr<LogLines> log = std::make_shared<LogLines>();
  Mailbox<Exchange*> exchanges;
  io::EventPool events{{.size = 2}};
  std::unique_ptr<Server> server;
  std::uint16_t port = 0;
};

}  // namespace reeve::http
