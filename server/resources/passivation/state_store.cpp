#include "server/resources/passivation/state_store.hpp"

#include "server/resources/passivation/shelf.hpp"

namespace reeve::resources {

StateStore::StateStore(const std::filesystem::path& file) : file_(std::make_shared<StateFile>(file)) {}

void StateStore::drop_application(const std::string& application) {
  const Lock lock{file_->mutex};
  file_->database.transact(sqlite::Durability::power_loss, [&] {
    file_->mutex.assume_held();
    file_->database.run("DELETE FROM states WHERE application = ?", application);
  });
  std::erase_if(file_->shelves, [&](const auto& each) {
    if (each.first.first != application) return false;
    if (const auto shelf = each.second.lock()) shelf->drop();
    return true;
  });
}

std::shared_ptr<Shelf> StateStore::shelf(const std::string& application, const std::string& kind) {
  const Lock lock{file_->mutex};
  auto& known = file_->shelves[{application, kind}];
  auto shelf = known.lock();
  if (!shelf) known = shelf = std::make_shared<Shelf>(file_, application, kind);
  return shelf;
}

}  // namespace reeve::resources
