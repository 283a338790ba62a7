// The `cluster` section of the status. It has no metrics.
#pragma once

#include <boost/json/value.hpp>

namespace reeve::resources {
class Cluster;
}

namespace reeve::admin {

/// Both the argument and the result are null for a server that is in no cluster.
boost::json::value cluster_report(resources::Cluster* cluster);

}  // namespace reeve::admin
