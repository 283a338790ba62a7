// Keeps the keys of one source, and loads them again when they are old or a token seems to need a newer one.
// Thread-safe.
//
// One load runs at a time, on a thread of its own, and only when a token is being checked. If it fails, the keys from
// before stay in use. Callers wait for a load only if they cannot do without it, and only for its first 2 seconds.
// After a load that failed or took longer, only the caller that starts the next one waits. So a dead source holds one
// worker at most.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/resources/tokens/key_set.hpp"
#include "server/resources/tokens/key_source.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

struct KeyCacheTimes {
  Duration refresh = std::chrono::minutes{5};       ///< the age at which keys are loaded again
  Duration retry = std::chrono::seconds{5};         ///< between loads that fail, and between those for unknown keys
  Duration longest_wait = std::chrono::seconds{2};  ///< from the start of a load
};

class KeyCache : public std::enable_shared_from_this<KeyCache> {
 public:
  /// Runs a function on another thread. Returns false if it cannot.
  using Background = std::function<bool(std::function<void()>)>;

  struct Keys {
    std::shared_ptr<const KeySet> set;  ///< never null. It is the same object for as long as the source's text is
    bool is_confirmed = false;          ///< the latest load succeeded, so a key that is not in the set does not exist
    bool has_started_load = false;      ///< the call that returned this started a load, and did not wait for it
  };

  /// Make it with std::make_shared: a load keeps it alive.
  KeyCache(TokenKeySource source, std::vector<std::string> algorithms, KeyCacheTimes times, Background background,
           Logger log);

  /// The first load, on the calling thread. Throws std::runtime_error if it fails or gives no usable key. The cache can
  /// be used even so.
  void load_first(TimePoint now) EXCLUDES(mutex_);

  /// Returns null if current() would start a load or wait for one. Never blocks.
  std::shared_ptr<const KeySet> keys_if_no_load_due(TimePoint now) const EXCLUDES(mutex_);

  /// Starts a load if one is due. Waits for it only if the keys have not been loaded for twice the refresh time.
  Keys current(TimePoint now) EXCLUDES(mutex_);

  /// For a token that no key in `tried` has signed. Starts a load unless one was started for this reason within the
  /// retry time, and waits for the load that is running.
  Keys newer_than(const Keys& tried, TimePoint now) EXCLUDES(mutex_);

 private:
  bool must_wait_for_load(TimePoint now) const REQUIRES(mutex_);
  /// Returns false if a load is already running. Otherwise the caller must start one.
  bool claim_load(TimePoint now) REQUIRES(mutex_);
  void start_load(TimePoint now) EXCLUDES(mutex_);
  /// Returns what is wrong with the source, or nothing.
  std::string load(TimePoint now) EXCLUDES(mutex_);
  void end_load(TimePoint now, bool has_succeeded) REQUIRES(mutex_);
  Keys wait_for_load(bool has_started_it) EXCLUDES(mutex_);

  const TokenKeySource source_;
  const std::vector<std::string> algorithms_;
  const KeyCacheTimes times_;
  const Background background_;
  const Logger log_;

  // Only the load that is running uses these two.
  std::string loaded_text_;
  std::string logged_problem_;

  mutable Mutex mutex_;
  Condition load_ended_;
  std::shared_ptr<const KeySet> set_ GUARDED_BY(mutex_) = std::make_shared<const KeySet>();
  bool is_loading_ GUARDED_BY(mutex_) = false;
  bool has_failed_ GUARDED_BY(mutex_) = false;  ///< the last load that ended
  bool was_slow_ GUARDED_BY(mutex_) = false;    ///< the same load
  TimePoint loaded_at_ GUARDED_BY(mutex_);
  TimePoint next_load_ GUARDED_BY(mutex_);
  TimePoint next_load_for_unknown_key_ GUARDED_BY(mutex_);
  TimePoint waits_end_ GUARDED_BY(mutex_);  ///< on the real clock, whatever time the callers give
};

}  // namespace reeve::resources
