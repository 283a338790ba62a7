#include "modules/host/process.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"

namespace reeve::host {

using namespace std::chrono_literals;

Process::Process(std::vector<std::string> command, ProcessOwner& owner)
    : Process(std::move(command), owner, open_socket_pair()) {}

Process::Process(std::vector<std::string> command, ProcessOwner& owner, std::pair<UniqueFd, UniqueFd> control_ends)
    : owner_(owner),
      program_(command.front()),
      control_(std::move(control_ends.first)),
      peers_(control_.get(), std::bind_front(&ProcessOwner::reserve_message_bytes, &owner)),
      output_(std::bind_front(&ProcessOwner::on_output, &owner)) {
  const UniqueFd output = output_.open(OutputStream::standard_output);
  const UniqueFd errors = output_.open(OutputStream::standard_error);
  id_ = loader::spawn(std::move(command),
                      {.output = output.get(), .errors = errors.get(), .report = control_ends.second.get()});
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
  }
  peers_.close_idle(Clock::time_point::max(), 0);
  try_send_control(control_.get(), Control::finish);
  wait_for_end(Clock::now() + 1s);
  kill({});
  watcher_.join();
  for (CallbackThread& callback : callback_threads_) callback.thread.join();
}

bool Process::wait_for_end(Clock::time_point deadline) {
  const Lock lock{mutex_};
  while (!has_ended_ && changed_.wait(mutex_, deadline)) {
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

StackFrames Process::stack_of_call(pid_t caller) {
  const pid_t peer = peers_.peer_of(caller);
  if (peer == 0) return {};
  const Lock lock{mutex_};
  // A process that has not answered the last question, perhaps because a debugger holds it, costs no further wait.
  if (awaits_stack_ || !try_send_control(control_.get(), Control::stack, wire::pack(peer))) return {};
  awaits_stack_ = true;
  const auto deadline = Clock::now() + 1s;
  while (awaits_stack_ && !has_ended_ && changed_.wait(mutex_, deadline)) {
  }
  return awaits_stack_ ? StackFrames{} : std::exchange(stack_, {});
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
  wait_for_end(Clock::time_point::max());
}

Process::RemoteCall::RemoteCall(Process& process) : process_(process), outer_(innermost) {
  for (const RemoteCall* outer = outer_; outer != nullptr && peer_ == nullptr; outer = outer->outer_) {
    if (&outer->process_ == &process) peer_ = outer->peer_;
  }
  owns_peer_ = peer_ == nullptr;
  try {
    if (owns_peer_) peer_ = &process.peers_.acquire();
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
  if (owns_peer_) process_.peers_.release(*peer_);
}

pid_t Process::RemoteCall::thread() const { return peer_->thread; }

Frame Process::RemoteCall::call(const FrameHead& head, std::string_view component, std::string_view message,
                                std::string_view known_answers) {
  try {
    peer_->channel.send(head, component, message, known_answers);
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

/// Does nothing if the server has no thread to spare. The application's thread then waits for a channel that is in use.
void Process::start_callback_thread() {
  Permit permit = owner_.reserve_callback_thread();
  if (!permit) return;
  const Lock lock{mutex_};
  callback_threads_.remove_if([](CallbackThread& callback) {
    if (callback.has_finished) callback.thread.join();
    return callback.has_finished;
  });
  CallbackThread& callback = callback_threads_.emplace_back();
  try {
    callback.thread = std::thread{[this, &callback, permit = std::move(permit)] {
      serve_callbacks();
      const Lock finishing{mutex_};
      callback.has_finished = true;
    }};
  } catch (const std::system_error&) {
    callback_threads_.pop_back();
  }
}

void Process::serve_callbacks() {
  PeerThread* peer = nullptr;
  try {
    peer = &peers_.connect(Control::channel_for_thread);
    const RemoteCall remote_call{*this, *peer};
    peer->channel.await_reply([this](Frame& frame) { serve(frame); });
  } catch (const ChannelBroken& broken) {
    if (!broken.closed) kill(broken.what());  // the process closes a channel that it no longer needs
  } catch (const NoPeerThread&) {
    return;  // the application's thread will ask again
  } catch (const std::exception& error) {
    kill(error.what());
  }
  if (peer != nullptr) peers_.remove(*peer);
}

void Process::watch() {
  constexpr std::chrono::milliseconds longest_idle = 5s;
  constexpr std::size_t idle_peers_kept = 2;
  ::pthread_setname_np(::pthread_self(), "isolation");
  const UniqueFd process{static_cast<int>(::syscall(SYS_pidfd_open, id_, 0))};
  if (!process) kill("the server has no descriptor left to watch it with");

  std::optional<Clock::time_point> closed_at;
  for (bool is_running = static_cast<bool>(process); is_running;) {
    std::array<pollfd, 4> watched{{{process.get(), POLLIN},
                                   {closed_at ? -1 : control_.get(), POLLIN},
                                   {output_.descriptor(OutputStream::standard_output), POLLIN},
                                   {output_.descriptor(OutputStream::standard_error), POLLIN}}};
    ::poll(watched.data(), watched.size(), static_cast<int>((closed_at ? time_to_die : longest_idle).count()));
    is_running = watched[0].revents == 0;
    if (watched[1].revents != 0 && !read_control()) closed_at = Clock::now();
    if (watched[2].revents != 0 || watched[3].revents != 0) output_.read_available();
    if (is_running && closed_at && Clock::now() >= *closed_at + time_to_die) kill("it closed its channel");
    peers_.close_idle(Clock::now() - longest_idle, idle_peers_kept);
  }
  ::shutdown(control_.get(), SHUT_RDWR);  // so that a child of the process cannot keep this loop going
  while (read_control()) {
  }
  reap();
}

/// Handles one message. Returns false at the end of the socket.
bool Process::read_control() {
  const std::optional<ControlMessage> message = receive_control(control_.get());
  if (message && !message->bytes.empty() && !handle_control(*message)) kill("it wrote nonsense to its channel");
  return message.has_value();
}

/// Returns false for a message that the host program would never send.
bool Process::handle_control(const ControlMessage& message) {
  const std::string_view fields = message.fields();
  if (message.kind() == Control::channel_for_thread && fields.empty()) {
    start_callback_thread();
  } else if (message.kind() == Control::cpu_used && fields.size() == sizeof(wire::Number)) {
    const auto cpu = wire::Reader{fields}.next<std::chrono::nanoseconds>();
    owner_.on_cpu_used(std::clamp<std::chrono::nanoseconds>(cpu, 0s, 1min));
  } else if (std::optional<StackFrames> stack = read_stack(message)) {
    name_program_in(*stack);
    const Lock lock{mutex_};
    stack_ = std::move(*stack);
    changed_.notify_all();
    return std::exchange(awaits_stack_, false);
  } else if (std::optional<Crash> crash = read_crash(message.bytes)) {
    name_program_in(crash->frames);
    crash_ = std::move(crash);
  } else {
    return false;
  }
  return true;
}

/// A frame without a file would be taken for one of the server's own.
void Process::name_program_in(StackFrames& frames) const {
  for (auto& [file, offset] : frames) {
    if (file.empty()) file = program_;
  }
}

/// Collects the process, tells the owner, and only then lets the calls that are under way fail.
void Process::reap() {
  ProcessExit ended{.crash = std::move(crash_), .last_lines = output_.flush()};
  bool is_expected = false;
  {
    const Lock lock{mutex_};
    is_reaped_ = true;
    ended.wait_status = loader::kill_and_reap(id_);
    ended.reason = reason_;
    is_expected = is_finishing_;
  }
  peers_.shut_down();
  if (!is_expected) owner_.on_end(ended);

  std::deque<Endpoint> endpoints;
  {
    const Lock lock{mutex_};
    has_ended_ = true;
    changed_.notify_all();
    endpoints = endpoints_;
  }
  for (const Endpoint& endpoint : endpoints) endpoint.on_gone();
}

}  // namespace reeve::host
