// Temporary files for large request bodies. A file has no name once it is open, so the kernel removes it whatever
// happens to the request or the server.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/containers/quota.hpp"
#include "server/support/log.hpp"
#include "server/support/unique_fd.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {
class SelfTuningPool;
}

namespace reeve::containers {

/// Thread-safe.
class UploadStore {
 public:
  UploadStore(threads::SelfTuningPool& pool, std::filesystem::path folder, Logger log);

  /// Half of what the folder's disk has free now, so that uploads leave room for the domain's other files. Blocks.
  std::size_t default_total() const;

  /// Runs disk work on a few threads of the server's own, so that an upload holds none of its application's.
  void run(std::function<void()> disk_work) const;

 private:
  friend class UploadFile;

  const std::filesystem::path folder_;
  const Logger log_;
  const std::shared_ptr<threads::Executor> executor_;
};

/// One thread uses it at a time.
class UploadFile {
 public:
  /// Touches no disk. `disk` is the application's account.
  UploadFile(const UploadStore& store, std::shared_ptr<Quota> disk) : store_(store), permit_(std::move(disk), 0) {}
  /// Does not block, although freeing a large file takes time.
  ~UploadFile();
  UploadFile(const UploadFile&) = delete;
  UploadFile& operator=(const UploadFile&) = delete;

  /// Takes room from the account for a file of `size` bytes. False if it has none. Does not block.
  [[nodiscard]] bool reserve(std::uint64_t size) { return permit_.grow_to(size); }

  std::uint64_t size() const { return size_; }

  /// Blocks. Returns false, and logs why, if the disk fails or is full.
  [[nodiscard]] bool append(std::string_view piece);

  /// Blocks, and throws.
  std::string read(std::uint64_t offset, std::size_t size) const;

 private:
  const UploadStore& store_;
  Quota::Permit permit_;
  UniqueFd fd_;
  std::uint64_t size_ = 0;
};

}  // namespace reeve::containers
