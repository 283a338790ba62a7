#include "server/resources/timers/timer_files.hpp"

#include <optional>
#include <stdexcept>
#include <system_error>

#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

namespace fs = std::filesystem;

TimerRecord read_timer_file(const fs::path& file) {
  const std::optional<std::string> text = read_file_if_present(file);
  return text ? decode_timer_record(*text, file.string()) : TimerRecord{};
}

class FileTimerStore final : public LocalTimerStore {
 public:
  explicit FileTimerStore(fs::path file) : file_(std::move(file)) {}

  StoredTimer read() override { return {read_timer_file(file_)}; }

  bool replace(const StoredTimer& seen, const TimerRecord& wanted) override {
    const Lock lock{mutex_};
    if (read_timer_file(file_) != seen.record) return false;
    if (!exists(file_.parent_path())) {
      for (const fs::path& folder : {file_.parent_path().parent_path(), file_.parent_path()}) {
        create_private_folder(folder);
        sync_folder(folder.parent_path());
      }
    }
    write_file_atomically(file_, encode_timer_record(wanted) + "\n", 0600);
    return true;
  }

 private:
  const fs::path file_;
  Mutex mutex_;
};

}  // namespace

void TimerFiles::check(const fs::path& folder) {
  if (!is_directory(folder)) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    try {
      if (entry.path().extension() == ".json") read_timer_file(entry.path());
    } catch (const NewerTimerRecord&) {
      throw;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

std::shared_ptr<TimerStore> TimerFiles::open(const std::string& application, const std::string& name) {
  const fs::path file = folder_ / application / (name + ".json");
  const Lock lock{mutex_};
  if (open_.size() >= 2 * open_after_sweep_) {
    std::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
    open_after_sweep_ = open_.size();
  }
  std::shared_ptr<TimerStore> store = open_[file].lock();
  if (!store) open_[file] = store = std::make_shared<FileTimerStore>(file);
  return store;
}

void TimerFiles::drop(const std::string& application) const {
  std::error_code ignored;
  fs::remove_all(folder_ / application, ignored);
}

}  // namespace reeve::resources
