// The file that passivated state goes to. Thread-safe; every call blocks.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace reeve::resources {

class StateTable;
struct StateFile;

class StateStore {
 public:
  /// Creates the file if need be. Throws if it is not a state store, is in use, or has a newer format.
  explicit StateStore(const std::filesystem::path& file);

  /// For undeployment. Also discards what the application's remaining caches go on to write.
  void drop_application(const std::string& application);

  /// The part of the store that holds one kind of an application's state. It keeps the file open.
  std::shared_ptr<StateTable> table(const std::string& application, const std::string& kind);

 private:
  std::shared_ptr<StateFile> file_;
};

}  // namespace reeve::resources
