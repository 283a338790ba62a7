#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::threads {

class CapturedLog {
 public:
  Logger logger() const { return Logger{channel_}; }

  std::vector<std::string> lines() const {
    const Lock lock{channel_->mutex};
    return channel_->lines;
  }

  std::string text() const {
    std::string all;
    for (const std::string& line : lines()) all += line + "\n";
    return all;
  }

 private:
  struct Channel final : LogChannel {
    void write(LogLevel, std::string_view message) noexcept override {
      const Lock lock{mutex};
      lines.emplace_back(message);
    }
    Mutex mutex;
    std::vector<std::string> lines;
  };

  std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
};

}  // namespace reeve::threads
