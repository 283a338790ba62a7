// Where things are in a domain, and the right to change them. Failures are exceptions whose text is for the operator.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "server/support/clock.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::descriptors {
struct Domain;
}

namespace reeve::deployment {

/// What a command line changes in the configuration. It is applied each time that the files are read, to the domain
/// that `config_text` describes. After a crash that is the text that was last applied, and not the file's.
using Overrides = std::function<void(descriptors::Domain&, const std::string& config_text)>;

class DomainFolder {
 public:
  /// Throws unless `root` has config/config.xml, or a link to a file that takes its place.
  explicit DomainFolder(const std::filesystem::path& root, Overrides overrides = {});

  static bool is_domain(const std::filesystem::path& root);

  /// The link by which `reeve run --config` tells the other verbs which file it reads instead of config/config.xml.
  static std::filesystem::path config_link(const std::filesystem::path& root) { return root / "config-in-use"; }

  const Overrides& overrides() const { return overrides_; }

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path config() const { return config_file_.parent_path(); }
  const std::filesystem::path& config_file() const { return config_file_; }
  bool has_own_config() const { return config_file_ == root_ / "config/config.xml"; }
  /// Where the configuration's relative paths to files that it reads start. In an ordinary domain that is root().
  std::filesystem::path config_base() const { return config().parent_path(); }
  std::filesystem::path logs() const { return root_ / "logs"; }
  std::filesystem::path state() const { return root_ / "state"; }
  std::filesystem::path control_socket() const { return state() / "control.sock"; }
  std::filesystem::path applications() const { return state() / "applications"; }
  std::filesystem::path library_copies() const { return state() / "loaded"; }
  std::filesystem::path uploads() const { return state() / "uploads"; }
  std::filesystem::path config_history() const { return state() / "config"; }
  std::filesystem::path message_store() const { return state() / "messages.db"; }
  std::filesystem::path passivated_state() const { return state() / "passivated.db"; }
  std::filesystem::path timer_records() const { return state() / "timers"; }
  std::filesystem::path token_keys() const { return state() / "token-keys"; }

  /// Throws if the state has a format that this release does not know.
  void check_format() const;

  /// Whoever holds the lock may write to the state, which this creates if need be. Empty if another process still
  /// holds it at the deadline. The lock is released when the last copy of the file descriptor is closed.
  std::optional<UniqueFd> lock(TimePoint deadline) const;

 private:
  std::filesystem::path root_;
  std::filesystem::path config_file_;
  Overrides overrides_;
};

}  // namespace reeve::deployment
