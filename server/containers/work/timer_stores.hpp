// Chooses where each named timer of the server keeps its record. Thread-safe.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "server/resources/cluster/jetstream_timer_store.hpp"
#include "server/resources/timers/timer_files.hpp"

namespace reeve::containers {

class TimerStores {
 public:
  /// `cluster` is null outside a cluster.
  TimerStores(std::filesystem::path folder, std::shared_ptr<resources::Cluster> cluster, std::string server)
      : files_(std::move(folder)), cluster_(std::move(cluster)), server_(std::move(server)) {}

  const std::string& server() const { return server_; }
  bool is_in_cluster() const { return cluster_ != nullptr; }

  /// Does not block. `one_member` needs a cluster.
  std::shared_ptr<resources::TimerStore> open(const std::string& application, const std::string& name,
                                              bool one_member) {
    return one_member ? resources::open_jetstream_timer_store(cluster_, application, name)
                      : files_.open(application, name);
  }

  /// For an application that is undeployed. The cluster's records stay, since other members may still run it.
  void drop(const std::string& application) const { files_.drop(application); }

 private:
  resources::TimerFiles files_;
  const std::shared_ptr<resources::Cluster> cluster_;
  const std::string server_;
};

}  // namespace reeve::containers
