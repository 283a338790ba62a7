// The deployed applications on disk. A version is staged and synced whole, and counts from the moment that a manifest
// naming it is renamed into place:
//
//   NAME/manifest.json
//   NAME/3/application/...    the copy
//   NAME/3/plan.xml
//
// Everything blocks. Different applications may be worked on at once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "descriptors/read.hpp"
#include "server/deployment/store/placement.hpp"
#include "server/deployment/store/unpack.hpp"

namespace reeve::deployment {

/// Stands in StoredVersion::plan for a plan that came from no file, because `reeve config set` began it.
inline constexpr std::string_view plan_of_config_set = "plan.xml";

struct StoredVersion {
  int number = 0;  ///< from 1
  std::string source;
  std::string plan;         ///< where it came from; empty for none
  std::string fingerprint;  ///< of the source and the plan; only an app-deployment has one
  Placement placement{};

  bool operator==(const StoredVersion&) const = default;
};

struct Manifest {
  std::string name;
  bool started = true;        ///< whether the operator wants it to run
  bool from_config = false;   ///< it is an app-deployment
  std::int64_t sequence = 0;  ///< applications start in the order in which they were first deployed
  int last_number = 0;
  std::optional<StoredVersion> current;
  std::optional<StoredVersion> previous;
  std::string stopped_because;  ///< empty unless it was stopped for crashing the server

  bool operator==(const Manifest&) const = default;
};

class ApplicationStore {
 public:
  explicit ApplicationStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws unless `name` can be an application's.
  static void check_name(const std::string& name);

  /// The same, and requires UTF-8. Names that are already stored need not be UTF-8.
  static void check_new_name(const std::string& name);

  /// The application's manifest, if it has one. Throws if that cannot be read.
  std::optional<Manifest> find(const std::string& name) const;

  /// By sequence. A manifest that cannot be read is an error that names it.
  std::vector<Manifest> manifests() const;

  /// Copies the version's source, and `plan` if it has one, and completes its placement.
  /// After a failure, sweep() removes what was written.
  void stage(const std::string& name, StoredVersion& version, const std::filesystem::path& plan,
             const Progress& progress) const;

  std::filesystem::path plan_of(const std::string& name, const StoredVersion& version) const {
    return folder_of(name, version).parent_path() / "plan.xml";
  }
  std::filesystem::path folder_of(const std::string& name, const StoredVersion& version) const;
  descriptors::Application read(const std::string& name, const StoredVersion& version,
                                descriptors::Diagnostics& diagnostics) const;

  /// Reads the version as it would be if its plan had this text.
  descriptors::Application read_with_plan(const std::string& name, StoredVersion version, const std::string& plan,
                                          descriptors::Diagnostics& diagnostics) const;

  /// Gives the current version a plan of this text, and returns the manifest as it is then.
  Manifest replace_plan(const Manifest& manifest, const std::string& plan) const;

  /// What the expressions in applications' descriptors are expanded with.
  descriptors::Environment environment() const;

  /// A manifest without a current version removes the application.
  void commit(const Manifest& manifest) const;

  /// Commits `next`. If that fails, it tries to put `before` back, since the failure may have come after the rename.
  void replace(const Manifest& before, const Manifest& next) const;

  /// Removes the application's files that neither `in_use` nor the manifest on disk names. The two differ only after a
  /// failed write. What cannot be read or removed is left for the next sweep, so this never throws.
  void sweep(const Manifest& in_use) const;
  void sweep_all() const;

 private:
  descriptors::Application read(const std::string& name, const StoredVersion& version,
                                const std::filesystem::path& plan, descriptors::Diagnostics& diagnostics) const;

  std::filesystem::path folder_;
};

}  // namespace reeve::deployment
