#include "modules/host/peer_threads.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "modules/loader/load_error.hpp"

namespace reeve::host {
namespace {

constexpr std::size_t most_idle_peers = 32;

pid_t own_thread_id() {
  static thread_local const pid_t id = ::gettid();
  return id;
}

}  // namespace

std::pair<UniqueFd, UniqueFd> open_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    loader::throw_system_failure("cannot open a socket");
  }
  return {UniqueFd{ends[0]}, UniqueFd{ends[1]}};
}

PeerThread& PeerThreads::connect(Control purpose) try {
  auto [ours, theirs] = open_socket_pair();
  const UniqueFd memory = Mailbox::make_memory();
  if (!send_control(ours.get(), Control::mailbox, {}, memory.get()))
    loader::throw_system_failure("cannot open a channel");
  Mailbox mailbox{memory, Mailbox::End::server};
  PeerThread* peer = nullptr;
  {
    const Lock lock{mutex_};
    if (is_shut_down_) throw ChannelBroken{"it has ended", true};
    peer = &peers_.emplace_back(ours.release(), reserve_, std::move(mailbox));
  }
  if (!send_control(control_socket_, purpose, {}, theirs.get())) throw ChannelBroken{"it closed its channel", true};
  return *peer;
} catch (const loader::LoadError& error) {
  throw NoPeerThread{error.what()};
}

PeerThread& PeerThreads::acquire() {
  if (const Lock lock{mutex_}; !idle_.empty()) {
    PeerThread& peer = *idle_.back();
    idle_.pop_back();
    peer.caller = own_thread_id();
    return peer;
  }
  PeerThread& peer = connect(Control::channel_for_calls);
  const auto thread = static_cast<pid_t>(peer.channel.receive().head.code);
  const Lock lock{mutex_};
  if (thread == 0) {
    erase(peer);
    throw NoPeerThread{"the application's process cannot start another thread"};
  }
  peer.thread = thread;
  peer.caller = own_thread_id();
  return peer;
}

void PeerThreads::release(PeerThread& peer) {
  const auto now = std::chrono::steady_clock::now();
  const Lock lock{mutex_};
  if (idle_.size() >= most_idle_peers) return erase(peer);
  peer.caller = 0;
  peer.idle_since = now;
  idle_.push_back(&peer);
}

void PeerThreads::remove(const PeerThread& peer) {
  const Lock lock{mutex_};
  erase(peer);
}

void PeerThreads::erase(const PeerThread& peer) {
  peers_.remove_if([&](const PeerThread& each) { return &each == &peer; });
}

pid_t PeerThreads::peer_of(pid_t caller) const {
  const Lock lock{mutex_};
  const auto found = std::ranges::find(peers_, caller, &PeerThread::caller);
  return found != peers_.end() ? found->thread : 0;
}

void PeerThreads::close_idle(std::chrono::steady_clock::time_point limit, std::size_t kept) {
  const Lock lock{mutex_};
  while (idle_.size() > kept && idle_.front()->idle_since < limit) {
    erase(*idle_.front());
    idle_.erase(idle_.begin());
  }
}

void PeerThreads::shut_down() {
  const Lock lock{mutex_};
  is_shut_down_ = true;
  for (const PeerThread& peer : peers_) ::shutdown(peer.channel.socket(), SHUT_RDWR);
}

}  // namespace reeve::host
