#include "server/io/lease_manager.hpp"

#include <chrono>
#include <cstdint>
#include <utility>

#include "server/support/mutex.hpp"

namespace reeve::io {
namespace {

/// Setting the timer costs as much as a request, so it is not done at every pass.
constexpr Duration between_renewals = LoopLease::term / 4;

/// This is long enough for the pool to learn that the task which held up the last holder is not brief.
constexpr Duration pause_after_neglect = std::chrono::milliseconds(10);

}  // namespace

class LeaseManager::Lease final : public LoopLease {
 public:
  explicit Lease(LeaseManager& manager) : manager_(manager) {}

  bool is_over() const override { return is_over_.load(std::memory_order_relaxed); }

  void run_pass() override EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    while (state_ == State::not_begun) state_changed_.wait(mutex_);
    if (is_over()) return;
    if (manager_.is_stopped_) {
      end_now();
      return;
    }
    state_ = State::in_pass;
    mutex_.unlock();
    manager_.run_pass_();
    mutex_.lock();
    state_ = State::between_passes;

    if (is_over()) {
      state_changed_.notify_all();
    } else if (const TimePoint now = Clock::now(); now - renewed_at_ > between_renewals) {
      renew(now);
    }
  }

  void release() override EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    if (!is_over()) end_now();
  }

  void begin() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    state_ = State::between_passes;
    is_over() ? end_now() : renew(Clock::now());
    state_changed_.notify_all();
  }

  /// Returns when the loop is the event thread's again. True means that the holder ran no pass for a whole term.
  bool wait_for_end() EXCLUDES(mutex_) {
    manager_.timer_.take_expiry();
    const Lock lock{mutex_};
    const bool was_neglected = !is_over_.exchange(true) && state_ == State::between_passes;
    if (state_ == State::in_pass) manager_.poller_.interrupt();
    while (state_ == State::in_pass) state_changed_.wait(mutex_);
    return was_neglected;
  }

 private:
  enum class State : std::uint8_t { not_begun, between_passes, in_pass };

  void renew(TimePoint now) REQUIRES(mutex_) {
    renewed_at_ = now;
    manager_.timer_.set(now + term);
  }

  void end_now() REQUIRES(mutex_) {
    is_over_ = true;
    manager_.timer_.set(TimePoint{});
  }

  LeaseManager& manager_;
  std::atomic<bool> is_over_{false};  ///< written under the mutex

  Mutex mutex_;
  Condition state_changed_;
  State state_ GUARDED_BY(mutex_) = State::not_begun;
  TimePoint renewed_at_ GUARDED_BY(mutex_);
};

LeaseManager::LeaseManager(Poller& poller, const std::atomic<bool>& is_stopped, std::function<void()> run_pass)
    : poller_(poller), is_stopped_(is_stopped), run_pass_(std::move(run_pass)) {}

std::shared_ptr<LoopLease> LeaseManager::request(TimePoint now, std::function<void()> on_granted,
                                                 std::function<void()> on_ended) {
  // A lease for a single request would save nothing, and add the wake-ups that end the lease.
  const bool is_busy = now - std::exchange(last_request_, now) < LoopLease::term;
  if (lease_ || !is_busy || now < no_lease_until_) return nullptr;
  on_granted_ = std::move(on_granted);
  on_ended_ = std::move(on_ended);
  lease_ = std::make_shared<Lease>(*this);
  return lease_;
}

std::function<void()> LeaseManager::grant_and_wait() {
  if (!lease_) return nullptr;
  is_leased_ = true;
  lease_->begin();
  std::exchange(on_granted_, nullptr)();
  if (lease_->wait_for_end()) no_lease_until_ = Clock::now() + pause_after_neglect;
  is_leased_ = false;
  lease_.reset();
  return std::exchange(on_ended_, nullptr);
}

}  // namespace reeve::io
