// The things that an application can ask for without end: daemon work, timers, handles, disk space for uploads and open
// static files. All applications share a total of each, through accounts. Thread-safe. No other lock is taken under
// these mutexes.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "server/accounts/shared_resource.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

/// A SharedResource with its mutex. It outlives its quotas.
class CountedResource {
 public:
  CountedResource(accounts::Description description, std::size_t total)
      : description_(description), resource_(std::move(description), total) {}

  void set_total(std::size_t total) EXCLUDES(mutex_);
  std::size_t total() const EXCLUDES(mutex_);
  accounts::Statement statement() const EXCLUDES(mutex_);

 private:
  friend class Quota;

  const accounts::Description description_;
  mutable Mutex mutex_;
  accounts::SharedResource resource_ GUARDED_BY(mutex_);
};

/// One version's account of a CountedResource. It must be owned by a shared_ptr.
class Quota : public std::enable_shared_from_this<Quota> {
 public:
  /// An amount, which is given back when the permit is destroyed or assigned to.
  class Permit {
   public:
    Permit() = default;
    Permit(std::shared_ptr<Quota> quota, std::size_t amount) : quota_(std::move(quota)), amount_(amount) {}
    Permit(Permit&& other) noexcept = default;
    Permit& operator=(Permit other) noexcept {
      quota_.swap(other.quota_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Permit() {
      if (quota_) quota_->give_back(amount_);
    }

    /// Makes it at least `amount`. False if the version may not have that much.
    [[nodiscard]] bool grow_to(std::size_t amount);

   private:
    std::shared_ptr<Quota> quota_;
    std::size_t amount_ = 0;
  };

  Quota(CountedResource& resource, accounts::Owner owner);
  ~Quota();
  Quota(const Quota&) = delete;
  Quota& operator=(const Quota&) = delete;

  /// Throws a Failure with REEVE_REJECTED, which names the resource, if the version may have no more.
  Permit take();
  std::optional<Permit> try_take();

  /// For something that exists already, and so cannot be refused.
  Permit take_regardless();

  /// See Account::give_up_floor().
  void give_up_floor();

 private:
  void give_back(std::size_t amount);

  CountedResource& resource_;
  /// It is behind a pointer so that it can be opened and closed under the mutex.
  std::unique_ptr<accounts::Account> account_ GUARDED_BY(resource_.mutex_);
};

struct CountedResources {
  /// Each item of daemon work holds a thread and, in an isolated application, one of the server's file descriptors. So
  /// the total is 4,096, or a quarter of the process's limit on either if that is less.
  static std::size_t daemon_work_total();
  /// 1,024, or a sixteenth of the process's limit on file descriptors if that is less.
  static std::size_t open_files_total();

  std::vector<accounts::Statement> statements() const {
    return {daemon_work.statement(), timers.statement(), handles.statement(), upload_disk.statement(),
            open_files.statement()};
  }

  CountedResource daemon_work{{"daemon-work", "items", ""}, daemon_work_total()};
  CountedResource open_files{{.name = "open-files", .unit = "files", .is_cache = true}, open_files_total()};
  // The configuration sets these totals before any application starts.
  CountedResource timers{{"timers", "timers", "max-timers"}, 0};
  CountedResource handles{{"handles", "handles", "max-handles"}, 0};
  CountedResource upload_disk{{"upload-disk", "bytes", "max-post-disk"}, 0};
};

/// One version's account of each.
struct Quotas {
  Quotas(CountedResources& resources, const accounts::Owner& owner);

  void give_up_floors() const;

  const std::shared_ptr<Quota> daemon_work;
  const std::shared_ptr<Quota> timers;
  const std::shared_ptr<Quota> handles;
  const std::shared_ptr<Quota> upload_disk;
  const std::shared_ptr<Quota> open_files;
};

}  // namespace reeve::containers
