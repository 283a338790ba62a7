#include "modules/host/process.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"

namespace reeve::host {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_idle_channels = 32;
constexpr std::size_t most_callback_threads = 256;

/// A process that is dying closes its sockets a moment before it has ended.
constexpr std::chrono::milliseconds time_to_die = 250ms;

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    loader::throw_system_failure("cannot open a socket");
  return ends;
}

}  // namespace

Process::Process(std::vector<std::string> command, std::function<void(const ProcessExit&)> on_end)
    : on_end_(std::move(on_end)) {
  const auto [ours, theirs] = socket_pair();
  control_ = UniqueFd{ours};
  id_ = loader::spawn(std::move(command), UniqueFd{theirs}.get());
  try {
    watcher_ = std::thread{[this] { watch(); }};
  } catch (const std::system_error& error) {
    loader::kill_and_reap(id_);
    loader::throw_system_failure("cannot start a thread", error.code().value());
  }
}

Process::~Process() {
  {
    const Lock lock{mutex_};
    is_finishing_ = true;
    for (const PeerThread* peer : idle_) ::shutdown(peer->channel.socket(), SHUT_RDWR);
  }
  const char finish = static_cast<char>(Control::finish);
  ::send(control_.get(), &finish, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  wait_for_end(Clock::now() + 1s);
  kill({});
  watcher_.join();
  for (CallbackThread& callback : callback_threads_) callback.thread.join();
}

bool Process::wait_for_end(Condition::Deadline deadline) {
  const Lock lock{mutex_};
  while (!has_ended_ && ended_.wait(mutex_, deadline)) {
  }
  return has_ended_;
}

void Process::kill(std::string_view reason) {
  const Lock lock{mutex_};
  if (is_reaped_) return;
  if (reason_.empty()) reason_ = reason;
  ::kill(id_, SIGKILL);
}

std::uint32_t Process::open(const std::string& file, const std::string& name, Endpoint endpoint) {
  std::uint32_t library = 0;
  {
    const Lock lock{mutex_};
    library = static_cast<std::uint32_t>(endpoints_.size());
    endpoints_.push_back(std::move(endpoint));
  }
  const Frame reply = RemoteCall{*this}.call({.library = library, .code = open_library}, name, file);
  if (reply.head.code != REEVE_OK) throw loader::LoadError{name + ": " + reply.message};
  return library;
}

Process::PeerThread& Process::connect(Control purpose) {
  const auto [ours, theirs] = socket_pair();
  std::list<PeerThread> made;
  PeerThread& peer = made.emplace_back(ours);
  const UniqueFd sent{theirs};
  {
    const Lock lock{mutex_};
    if (is_reaped_) throw ChannelBroken{"it has ended", true};
    peers_.splice(peers_.end(), made);
  }
  if (!send_control(control_.get(), purpose, sent.get())) throw ChannelBroken{"it closed its channel", true};
  return peer;
}

Process::PeerThread& Process::acquire_peer() {
  if (const Lock lock{mutex_}; !idle_.empty()) {
    PeerThread& peer = *idle_.back();
    idle_.pop_back();
    return peer;
  }
  PeerThread& peer = connect(Control::channel_for_calls);
  peer.thread = static_cast<pid_t>(peer.channel.receive().head.code);
  return peer;
}

void Process::release_peer(PeerThread& peer, bool is_reusable) {
  const Lock lock{mutex_};
  if (is_reusable && idle_.size() < most_idle_channels) {
    idle_.push_back(&peer);
  } else {
    peers_.remove_if([&](const PeerThread& each) { return &each == &peer; });
  }
}

void Process::serve(Frame& frame) {
  const Endpoint* endpoint = nullptr;
  {
    const Lock lock{mutex_};
    if (frame.head.library >= endpoints_.size()) throw ChannelBroken{"it wrote nonsense to its channel", false};
    endpoint = &endpoints_[frame.head.library];
  }
  const std::string message = std::exchange(frame.message, {});
  frame.head.code = endpoint->serve(static_cast<std::uint32_t>(frame.head.code), message, frame.message);
}

/// Returns once the process has ended. One that has closed the channel is probably dying, and gets a moment to do so,
/// so that its own cause of death is the one reported.
void Process::end_after_failure(const ChannelBroken& broken) {
  if (broken.closed && wait_for_end(Clock::now() + time_to_die)) return;
  kill(broken.what());
  wait_for_end(Condition::Deadline::max());
}

Process::RemoteCall::RemoteCall(Process& process) : process_(process), outer_(innermost) {
  for (const RemoteCall* outer = outer_; outer != nullptr && peer_ == nullptr; outer = outer->outer_) {
    if (&outer->process_ == &process) peer_ = outer->peer_;
  }
  owns_peer_ = peer_ == nullptr;
  try {
    if (owns_peer_) peer_ = &process.acquire_peer();
  } catch (const ChannelBroken& broken) {
    process.end_after_failure(broken);
    throw ProcessGone{false};
  }
  innermost = this;
}

Process::RemoteCall::RemoteCall(Process& process, PeerThread& peer)
    : process_(process), outer_(std::exchange(innermost, this)), peer_(&peer) {}

Process::RemoteCall::~RemoteCall() {
  innermost = outer_;
  if (owns_peer_) process_.release_peer(*peer_, true);
}

pid_t Process::RemoteCall::thread() const { return peer_->thread; }

Frame Process::RemoteCall::call(const FrameHead& head, std::string_view component, std::string_view message) {
  try {
    peer_->channel.send(head, component, message);
  } catch (const ChannelBroken& broken) {
    process_.end_after_failure(broken);
    throw ProcessGone{false};
  }
  try {
    return peer_->channel.await_reply([this](Frame& frame) { process_.serve(frame); });
  } catch (const ChannelBroken& broken) {
    process_.end_after_failure(broken);
  } catch (const std::bad_alloc&) {
    process_.end_after_failure({"it sent more than the server has memory for", false});
  }
  throw ProcessGone{true};
}

void Process::watch() {
  ::pthread_setname_np(::pthread_self(), "isolation");
  std::optional<Crash> crash;
  const int process = static_cast<int>(::syscall(SYS_pidfd_open, id_, 0));
  if (process < 0) kill("the server has no descriptor left to watch it with");
  std::array<pollfd, 2> watched{{{.fd = process, .events = POLLIN}, {.fd = control_.get(), .events = POLLIN}}};
  while (process >= 0 && watched[0].revents == 0) {
    const int ready =
        ::poll(watched.data(), watched.size(), watched[1].fd < 0 ? static_cast<int>(time_to_die.count()) : -1);
    if (ready == 0) kill("it closed its channel");
    if (ready > 0 && watched[1].revents != 0 && !read_control(crash)) watched[1].fd = -1;
  }
  ::close(process);
  ::shutdown(control_.get(), SHUT_RDWR);  // so that a child of the process cannot keep this loop going
  while (read_control(crash)) {
  }
  reap(std::move(crash));
}

/// Collects the process, tells the owner, and only then lets the calls that are under way fail.
void Process::reap(std::optional<Crash> crash) {
  std::optional<ProcessExit> unexpected;
  {
    const Lock lock{mutex_};
    is_reaped_ = true;
    const int wait_status = loader::kill_and_reap(id_);
    for (const PeerThread& peer : peers_) ::shutdown(peer.channel.socket(), SHUT_RDWR);
    if (!is_finishing_) unexpected = {wait_status, reason_, std::move(crash)};
  }
  if (unexpected) on_end_(*unexpected);

  std::deque<Endpoint> endpoints;
  {
    const Lock lock{mutex_};
    has_ended_ = true;
    ended_.notify_all();
    endpoints = endpoints_;
  }
  for (const Endpoint& endpoint : endpoints) endpoint.on_gone();
}

/// Handles one message. Returns false at the end of the socket.
bool Process::read_control(std::optional<Crash>& crash) {
  std::string message(crash_record_size, '\0');
  const ssize_t size = ::recv(control_.get(), message.data(), message.size(), MSG_DONTWAIT);
  if (size <= 0) return size < 0 && (errno == EINTR || errno == EAGAIN || errno == ECONNRESET);
  message.resize(size);
  if (size == 1 && message[0] == static_cast<char>(Control::channel_for_thread)) {
    if (!start_callback_thread()) kill("too many threads of its own call the server");
  } else if (auto record = read_crash(message)) {
    crash = std::move(record);
  } else {
    kill("it wrote nonsense to its channel");
  }
  return true;
}

bool Process::start_callback_thread() {
  const Lock lock{mutex_};
  callback_threads_.remove_if([](CallbackThread& callback) {
    if (callback.has_finished) callback.thread.join();
    return callback.has_finished;
  });
  if (callback_threads_.size() < most_callback_threads) {
    CallbackThread& callback = callback_threads_.emplace_back();
    try {
      callback.thread = std::thread{[this, &callback] { serve_callbacks(callback); }};
      return true;
    } catch (const std::system_error&) {
      callback_threads_.pop_back();
    }
  }
  return false;
}

void Process::serve_callbacks(CallbackThread& callback) {
  try {
    PeerThread& peer = connect(Control::channel_for_thread);
    try {
      const RemoteCall remote_call{*this, peer};
      peer.channel.await_reply([this](Frame& frame) { serve(frame); });
    } catch (const ChannelBroken& broken) {
      if (!broken.closed) throw;  // else the thread has ended
    }
    release_peer(peer, false);
  } catch (const std::exception& error) {
    kill(error.what());
  }
  const Lock lock{mutex_};
  callback.has_finished = true;
}

}  // namespace reeve::host
