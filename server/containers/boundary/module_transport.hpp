// Carries calls to a library, which is in this process or in its application's own. Callers see no difference.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "modules/host/process.hpp"
#include "modules/loader/staged_library.hpp"
#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

/// Thrown by a call into a process that has ended.
class ProcessFailure : public Failure {
 public:
  explicit ProcessFailure(const host::ProcessGone& gone)
      : Failure{REEVE_FAILED, gone.what()}, delivered(gone.delivered) {}

  bool delivered;  ///< whether the call may have begun
};

/// Thread-safe, except for close().
class ModuleTransport {
 public:
  virtual ~ModuleTransport() = default;

  /// Returns a reeve_status. Throws ProcessFailure, or Failure if the process has no thread for the call.
  virtual std::uint32_t call(const host::CallInfo& info, std::string& answer) = 0;

  /// Returns true if the code is unloaded, and so will never call the server again.
  virtual bool close() = 0;
};

/// Both run the library's static constructors, and throw loader::LoadError. `table` must live until close() returns
/// true.
std::unique_ptr<ModuleTransport> load_in_this_process(loader::StagedLibrary staged, const reeve_host& table);
std::unique_ptr<ModuleTransport> load_in_process(host::Process& process, loader::StagedLibrary staged,
                                                 host::Process::Endpoint endpoint);

}  // namespace reeve::containers
