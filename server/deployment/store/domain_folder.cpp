#include "server/deployment/store/domain_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/deployment/store/application_store.hpp"
#include "server/resources/messaging/message_tables.hpp"
#include "server/resources/passivation/state_store.hpp"
#include "server/resources/timers/timer_files.hpp"
#include "server/support/errors.hpp"
#include "server/support/files.hpp"

namespace reeve::deployment {
namespace {

constexpr std::string_view state_format = "1";

/// Checks the formats of all stores before any is opened. Each would refuse a newer format itself, but by then the
/// stores opened before it would have been written to.
void check_stores(const DomainFolder& folder) {
  ApplicationStore{folder.applications()}.manifests();
  resources::MessageTables::check(folder.message_store());
  resources::StateStore::check(folder.passivated_state());
  resources::TimerFiles::check(folder.timer_records());
}

}  // namespace

DomainFolder::DomainFolder(const std::filesystem::path& root, Overrides overrides)
    : root_(std::filesystem::weakly_canonical(absolute(root))),
      config_file_(is_symlink(config_link(root_)) ? read_symlink(config_link(root_)) : root_ / "config/config.xml"),
      overrides_(std::move(overrides)) {
  if (is_domain(root_)) return;
  throw std::runtime_error{fmt::format(
      "{} is not a domain: it has no config/config.xml. Name one with --domain, or make one with 'reeve init DIR'",
      root_.string())};
}

bool DomainFolder::is_domain(const std::filesystem::path& root) {
  return exists(root / "config/config.xml") || is_symlink(config_link(root));
}

void DomainFolder::check_format() const {
  const auto found = read_file_if_present(state() / "format");
  if (!found || descriptors::trim(*found) == state_format) return;
  throw std::runtime_error{fmt::format("{} has format {}, and this release knows format {}: use a newer release",
                                       state().string(), descriptors::quote(descriptors::trim(*found)), state_format)};
}

std::optional<UniqueFd> DomainFolder::lock(TimePoint deadline) const {
  check_format();
  // The state holds sessions, messages and the control socket, so it is its owner's alone.
  create_private_folder(state());
  UniqueFd folder{::open(state().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) throw_errno("cannot open " + state().string());
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("cannot lock " + state().string());
    if (Clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  check_stores(*this);
  if (!exists(state() / "format")) {
    write_file_atomically(state() / "format", fmt::format("{}\n", state_format));
    sync_folder(root_);
  }
  return folder;
}

}  // namespace reeve::deployment
