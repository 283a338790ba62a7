#include "modules/host/mailbox.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace reeve::host {
namespace {

constexpr std::chrono::microseconds longest_poll{50};

// A thread that yields to one that computes may wait for milliseconds, where a sleeping one would be woken at once. So
// an end polls only after so many frames have each followed the last within so long.
constexpr int close_frames_before_polling = 4;
constexpr std::chrono::microseconds longest_gap{500};

// A slot's state is one of these two, or else the size of the frame that it holds.
constexpr std::uint32_t not_polling = 0;
constexpr std::uint32_t polling = ~std::uint32_t{0};

}  // namespace

struct Mailbox::Slot {
  alignas(64) std::atomic<std::uint32_t> state;
  alignas(64) std::array<char, longest_frame> frame;
};

UniqueFd Mailbox::make_memory() {
  UniqueFd memory{::memfd_create("reeve-mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  const bool is_made = memory && ::ftruncate(memory.get(), 2 * sizeof(Slot)) == 0 &&
                       ::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
  return is_made ? std::move(memory) : UniqueFd{};
}

Mailbox::Mailbox(const UniqueFd& memory, End end) {
  void* mapped = ::mmap(nullptr, 2 * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapped == MAP_FAILED) return;
  slots_.reset(static_cast<Slot*>(mapped));
  incoming_ = slots_.get() + (end == End::server ? 0 : 1);
  outgoing_ = slots_.get() + (end == End::server ? 1 : 0);
}

void Mailbox::Unmap::operator()(Slot* slots) const { ::munmap(slots, 2 * sizeof(Slot)); }

bool Mailbox::note_send_and_should_poll() {
  const Clock::time_point now = Clock::now();
  const bool is_close = now - std::exchange(last_sent_, now) < longest_gap;
  close_frames_ = is_close ? std::min(close_frames_ + 1, close_frames_before_polling) : 0;
  return close_frames_ == close_frames_before_polling;
}

bool Mailbox::deliver(std::span<const std::string_view> parts) {
  if (!slots_) return false;
  // Polling begins before the frame leaves, since the answer may come before this thread runs again.
  is_polling_ = note_send_and_should_poll();
  if (is_polling_) incoming_->state = polling;
  if (outgoing_->state != polling) return false;

  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  const bool fits = size <= longest_frame;
  char* next = outgoing_->frame.data();
  for (const std::string_view part : parts.first(fits ? parts.size() : 0)) next = std::ranges::copy(part, next).out;
  std::uint32_t expected = polling;
  return outgoing_->state.compare_exchange_strong(expected, fits ? static_cast<std::uint32_t>(size) : not_polling) &&
         fits;
}

std::size_t Mailbox::collect(std::span<char, longest_frame> into) {
  if (!std::exchange(is_polling_, false)) return 0;
  const Clock::time_point deadline = Clock::now() + longest_poll;
  while (incoming_->state == polling && Clock::now() < deadline) ::sched_yield();
  const std::uint32_t size = incoming_->state.exchange(not_polling);
  if (size > longest_frame) {
    close_frames_ = 0;  // the other end is slow to answer, so polling has only cost time
    return 0;
  }
  std::copy_n(incoming_->frame.data(), size, into.data());
  return size;
}

}  // namespace reeve::host
