#include "server/resources/cluster/tls_io_thread.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <limits>

#include "server/support/errors.hpp"

namespace reeve::resources {

TlsIoThread::TlsIoThread() : wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw_errno("cannot create an eventfd");
}

natsStatus TlsIoThread::install(natsOptions* options) {
  const auto attach = [](void** data, void* loop, natsConnection* /*connection*/, natsSock socket) {
    auto* self = static_cast<TlsIoThread*>(loop);
    *data = self;
    self->socket_ = UniqueFd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)};
    return self->socket_ ? NATS_OK : NATS_SYS_ERROR;
  };
  // The library stops reading only when it closes the connection.
  const auto want_read = [](void* data, bool is_wanted) {
    auto* self = static_cast<TlsIoThread*>(data);
    self->set_wanted(self->is_open_, is_wanted);
    return NATS_OK;
  };
  const auto want_write = [](void* data, bool is_wanted) {
    auto* self = static_cast<TlsIoThread*>(data);
    self->set_wanted(self->has_output_, is_wanted);
    return NATS_OK;
  };
  // After unanswered pings, the library's timer thread would close the connection under this thread. So that is turned
  // off, and the owner watches last_read() instead.
  const natsStatus status = natsOptions_SetMaxPingsOut(options, std::numeric_limits<int>::max());
  if (status != NATS_OK) return status;
  return natsOptions_SetEventLoop(options, this, attach, want_read, want_write, [](void*) { return NATS_OK; });
}

void TlsIoThread::set_wanted(std::atomic<bool>& event, bool is_wanted) {
  event = is_wanted;
  if (has_output_ || !is_open_) ::eventfd_write(wake_.get(), 1);
}

void TlsIoThread::start(natsConnection* connection) {
  last_read_ = Clock::now();
  thread_ = ThreadFactory{{.group = "nats", .name_pattern = "nats-tls"}}.start([this, connection] { run(connection); });
}

void TlsIoThread::stop() {
  set_wanted(is_open_, false);
  if (socket_) ::shutdown(socket_.get(), SHUT_RDWR);  // the library may be waiting for the rest of a TLS record
  thread_.join();
}

void TlsIoThread::run(natsConnection* connection) {
  while (is_open_) {
    const auto events = static_cast<short>(has_output_ ? POLLIN | POLLOUT : POLLIN);
    std::array<pollfd, 2> watched{{{.fd = socket_.get(), .events = events}, {.fd = wake_.get(), .events = POLLIN}}};
    if (::poll(watched.data(), watched.size(), -1) <= 0) continue;
    eventfd_t wakes = 0;
    if (watched[1].revents != 0) ::eventfd_read(wake_.get(), &wakes);
    if ((watched[0].revents & POLLOUT) != 0) natsConnection_ProcessWriteEvent(connection);
    if ((watched[0].revents & ~POLLOUT) != 0) {
      last_read_ = Clock::now();
      natsConnection_ProcessReadEvent(connection);
    }
  }
}

}  // namespace reeve::resources
