#include "modules/loader/library_graph.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace reeve::loader {

namespace fs = std::filesystem;

LibraryGraph::LibraryGraph(fs::path application, const std::vector<fs::path>& files)
    : application_(std::move(application)) {
  for (const fs::path& file : files) {
    std::optional<LibraryFile> library = read_library(file);
    if (!library) continue;
    if (library->facts.exports_entry) {
      used_.push_back(std::move(*library));
    } else {
      helpers_.insert(file);
    }
  }
  for (std::size_t index = 0; index < used_.size(); ++index) {
    const LibraryFile needer = used_[index];  // a copy, because the vector grows
    for (const std::string& name : needer.facts.needed) {
      std::optional<LibraryFile> found = find_in_application(needer, name, application_);
      if (found && std::ranges::find(used_, found->path, &LibraryFile::path) == used_.end()) {
        used_.push_back(std::move(*found));
      }
    }
  }
}

LibraryRole LibraryGraph::role_of(const fs::path& file) const {
  if (!helpers_.contains(file)) return LibraryRole::module;
  // A build leaves libx.so beside libx.so.1, as another name for it.
  const std::string prefix = file.lexically_normal();
  const bool is_used =
      std::ranges::any_of(used_, [&](const auto& each) { return each.path.string().starts_with(prefix); });
  return is_used ? LibraryRole::needed : LibraryRole::unused;
}

ProcessNeeds LibraryGraph::process_needs() const {
  ProcessNeeds needs;
  for (const LibraryFile& library : used_) add_needs_of(library, application_, needs);
  return needs;
}

std::vector<OutsideLibrary> LibraryGraph::outside_libraries(
    const std::function<fs::path(const fs::path&)>& original_of) const {
  struct Needer {
    LibraryFile in_application;
    fs::path original;
  };
  std::deque<Needer> needers;
  for (const LibraryFile& library : used_) needers.push_back({library, original_of(library.path)});

  std::vector<OutsideLibrary> outside;
  for (; !needers.empty(); needers.pop_front()) {
    const auto& [needer, original] = needers.front();
    for (const std::string& name : needer.facts.needed) {
      const fs::path destination = needer.path.parent_path() / fs::path{name}.filename();
      if (std::ranges::find(outside, destination, &OutsideLibrary::destination) != outside.end()) continue;
      if (find_in_application(needer, name, application_)) continue;
      std::optional<LibraryFile> found = find_outside_system({original, needer.facts}, name);
      if (!found) continue;
      outside.push_back({found->path, destination});
      // What it needs in turn may be found only through the run path of the library that needed it.
      for (const std::string& entry : needer.facts.run_path) {
        found->facts.run_path.push_back(expand_origin(entry, original.parent_path()));
      }
      needers.push_back({{destination, std::move(found->facts)}, found->path});
    }
  }
  return outside;
}

}  // namespace reeve::loader
