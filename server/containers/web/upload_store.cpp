#include "server/containers/web/upload_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "server/support/errors.hpp"
#include "server/support/files.hpp"
#include "server/threads/self_tuning/pool.hpp"
#include "server/threads/self_tuning/work_manager.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::containers {
namespace {

/// Each upload has at most one task, so the connections bound the queue, and uploads take the threads in turn.
std::shared_ptr<threads::Executor> make_upload_executor(threads::SelfTuningPool& pool) {
  const threads::ConstraintRef few_threads =
      pool.make_constraint(threads::ConstraintKind::max_threads, "uploads", "",
                           {.count = 4, .queue_size = SIZE_MAX / 2, .is_declared = false});
  return std::make_shared<threads::WorkManager>(
      pool, "uploads", accounts::Owner{},
      threads::WorkManagerSettings{.max_threads = few_threads, .is_essential = true});
}

UniqueFd create_nameless_file(const std::filesystem::path& folder) {
  create_private_folder(folder);
  std::string path = folder / "XXXXXX";
  UniqueFd file{::mkostemp(path.data(), O_CLOEXEC)};
  if (!file || ::unlink(path.c_str()) != 0) throw_errno("cannot create a file in " + folder.string());
  return file;
}

}  // namespace

UploadStore::UploadStore(threads::SelfTuningPool& pool, std::filesystem::path folder, Logger log)
    : folder_(std::move(folder)), log_(std::move(log)), executor_(make_upload_executor(pool)) {}

std::size_t UploadStore::default_total() const { return std::filesystem::space(folder_.parent_path()).available / 2; }

void UploadStore::run(std::function<void()> disk_work) const {
  threads::submit_function(executor_, log_, "writing an upload", std::move(disk_work));
}

UploadFile::~UploadFile() {
  if (!fd_) return;
  // The account gets its room back only when the disk has.
  const auto parts = std::make_shared<std::pair<Quota::Permit, UniqueFd>>(std::move(permit_), std::move(fd_));
  store_.run([parts] {
    parts->second = {};
    parts->first = {};
  });
}

bool UploadFile::append(std::string_view piece) try {
  if (!fd_) fd_ = create_nameless_file(store_.folder_);
  while (!piece.empty()) {
    const ssize_t written = ::write(fd_.get(), piece.data(), piece.size());
    if (written < 0) throw_errno("cannot write a file in " + store_.folder_.string());
    piece.remove_prefix(written);
    size_ += written;
  }
  return true;
} catch (const std::exception& error) {
  store_.log_.warn("an upload is refused: {}", error.what());
  return false;
}

std::string UploadFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  read_exactly(fd_, offset, bytes);
  return bytes;
}

}  // namespace reeve::containers
