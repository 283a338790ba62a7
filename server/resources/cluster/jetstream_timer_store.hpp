// Keeps a timer's record in JetStream, so that the members of a cluster share the timer.
//
// The stream "reeve~CLUSTER~timers" holds the latest message of each subject "reeve.CLUSTER.timer.APPLICATION.NAME". A
// member announces a run as an offer in its heartbeat.
#pragma once

#include <memory>
#include <string>

#include "server/resources/timers/timer_store.hpp"

namespace reeve::resources {

class Cluster;

/// Does not block.
std::shared_ptr<TimerStore> open_jetstream_timer_store(std::shared_ptr<Cluster> cluster, const std::string& application,
                                                       const std::string& name);

}  // namespace reeve::resources
