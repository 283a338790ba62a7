// Libraries whose application has stopped but which are still mapped. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "server/support/mutex.hpp"

namespace reeve::containers {

struct MappedLibrary {
  std::string application;
  int version = 0;
  std::string file;
  /// The object that workers have pinned, while the library waits for them to exit. Null if it can never be unmapped.
  const void* pinned = nullptr;
};

class MappedLibraries {
 public:
  void unloading(const MappedLibrary& library) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    unloading_.emplace(library.pinned, library);
  }

  /// `still_needed` is null if the library was unmapped. Otherwise the library may still call it, so it is kept alive.
  void closed(const void* pinned, std::shared_ptr<void> still_needed) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    auto entry = unloading_.extract(pinned);
    closed_.notify_all();
    if (!still_needed) return;
    kept_.push_back(std::move(still_needed));
    if (entry.empty()) return;
    entry.mapped().pinned = nullptr;
    staying_.push_back(std::move(entry.mapped()));
  }

  /// Waits until no library is still to be closed, or until the deadline.
  void wait_until_closed(TimePoint deadline) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    while (!unloading_.empty() && closed_.wait(mutex_, deadline)) continue;
  }

  std::vector<MappedLibrary> entries() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    std::vector<MappedLibrary> all = staying_;
    for (const auto& [pinned, library] : unloading_) all.push_back(library);
    return all;
  }

 private:
  mutable Mutex mutex_;
  Condition closed_;
  std::map<const void*, MappedLibrary> unloading_ GUARDED_BY(mutex_);
  std::vector<MappedLibrary> staying_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<void>> kept_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
