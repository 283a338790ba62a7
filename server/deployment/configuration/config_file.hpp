// Writing config.xml, and the versions of it that have been applied. For the holder of the domain's lock, one thread at
// a time. Everything blocks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "descriptors/model/scheduling.hpp"
#include "server/deployment/configuration/configuration.hpp"

namespace reeve::deployment {

/// One run of `reeve config`.
struct ConfigEdit {
  enum class Action : std::uint8_t { create, set, remove, roll_back };

  Action action = Action::set;
  descriptors::Kind kind = descriptors::Kind::work_manager;
  std::string name;
  std::vector<std::string> settings;
  std::string application{};  ///< APP or APP/MODULE, to set what an application defines; may be empty
};

/// config.xml as it was when this object was constructed.
class ConfigFile {
 public:
  explicit ConfigFile(DomainFolder folder);

  const std::string& text() const { return text_; }

  /// The text that a server applied last. Empty if none has run yet.
  std::optional<std::string> last_applied() const;

  /// What the file would hold after `edit`. A rollback first gives up changes that were never applied.
  std::string edited(const ConfigEdit& edit) const;

  /// Writes what edited() gave, and records it. Throws if the file has changed since it was read. Returns where
  /// changes that a rollback gave up are kept; empty if there were none.
  std::filesystem::path write(const ConfigEdit& edit, const std::string& text);

  /// Adds a version to the history, unless it is the last one already.
  void record(const std::string& text) const;

  /// Store and read the JDBC and JMS files that were applied last, so that the server after a crash gets the same.
  void record_resources(const ResourceTexts& texts) const;
  ResourceTexts applied_resources() const;

 private:
  /// Oldest first.
  std::vector<std::filesystem::path> history() const;

  const DomainFolder folder_;
  const std::string text_;
};

}  // namespace reeve::deployment
