#pragma once

#include <string>
#include <utility>

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

/// What lookup<DataSource>() gives. It finds the source by name at each lease, so it follows a reload.
class DataSourceHandle final : public HandleTarget {
 public:
  explicit DataSourceHandle(std::string name) : name_(std::move(name)) {}

  bool receive(Call& call) override;

 private:
  const std::string name_;
};

}  // namespace reeve::containers
