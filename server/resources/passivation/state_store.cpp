#include "server/resources/passivation/state_store.hpp"

#include "server/resources/passivation/state_table.hpp"

namespace reeve::resources {

StateStore::StateStore(const std::filesystem::path& file) : file_(std::make_shared<StateFile>(file)) {}

void StateStore::drop_application(const std::string& application) {
  const Lock lock{file_->mutex};
  file_->database.transact(sqlite::Durability::power_loss, [&] {
    file_->mutex.assume_held();
    file_->database.run("DELETE FROM states WHERE application = ?", application);
  });
  std::erase_if(file_->tables, [&](const auto& each) {
    if (each.first.first != application) return false;
    if (const auto table = each.second.lock()) table->drop();
    return true;
  });
}

std::shared_ptr<StateTable> StateStore::table(const std::string& application, const std::string& kind) {
  const Lock lock{file_->mutex};
  auto& known = file_->tables[{application, kind}];
  auto table = known.lock();
  if (!table) known = table = std::make_shared<StateTable>(file_, application, kind);
  return table;
}

}  // namespace reeve::resources
