// `reeve run --watch`: deploys an app-deployment again when its source has changed. For one thread at a time.
//
// It compares fingerprints at short intervals. Unlike inotify, that also works on a folder that is mounted into a
// container or a virtual machine, and when a build replaces the whole folder.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

class SourceWatcher {
 public:
  /// Construct it before the applications first start, so that it misses no change that is made meanwhile.
  SourceWatcher(LifeCycle& life_cycle, threads::Workers& workers);

  /// Returns when the life cycle is closed. For a worker.
  void run();

 private:
  /// What is known of one source. The texts are fingerprints.
  struct Source {
    std::string seen;
    TimePoint seen_since;
    std::string tried;  ///< has been deployed, or has failed
  };

  void check(const descriptors::AppDeployment& element);
  /// Returns false if it has to be tried again although the source does not change.
  bool redeploy(const descriptors::AppDeployment& element);

  LifeCycle& life_cycle_;
  const std::shared_ptr<threads::Executor> drainers_;
  std::map<std::string, Source> sources_;
};

}  // namespace reeve::deployment
