#include "server/containers/module.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "modules/loader/trial.hpp"

namespace reeve::containers {
namespace {

constexpr std::chrono::seconds trial_timeout{20};

bool is_one_of(std::uint32_t kind, std::initializer_list<std::uint32_t> kinds) {
  return std::ranges::find(kinds, kind) != kinds.end();
}

}  // namespace

ObjectRef Registration::create(const std::string& name, const descriptors::Parameters& parameters,
                               const CallContext& context) const {
  const CallScope scope{context};
  try {
    const std::string_view component = library->keep_name(name);
    const std::string answer = library->send(REEVE_CREATE, wire::pack(0, index, name, parameters), component);
    return std::make_shared<ModuleObject>(*library, wire::Reader{answer}.next<wire::Number>(), component);
  } catch (const Failure& failure) {
    throw Failure{REEVE_FAILED, fmt::format("{}: building '{}' threw: {}", library->name(), name, failure.what())};
  }
}

loader::StagedLibrary stage_library(const Staging& staging, const std::filesystem::path& file,
                                    const std::filesystem::path& application_folder,
                                    descriptors::Diagnostics& diagnostics) {
  loader::StagedLibrary staged{file, staging.folder, file.lexically_relative(application_folder)};
  for (const std::string& warning : staged.warnings()) diagnostics.warning({}, warning);
  loader::try_library(staged, staging.trial_command, trial_timeout);
  return staged;
}

void Module::load(const std::filesystem::path& application_folder, const HostCallHandler& host,
                  descriptors::Diagnostics& diagnostics) {
  // Each application has its own folder, so that a path in a crash record shows whose library it was.
  const Staging staging{context_.services.staging.folder / context_.application,
                        context_.services.staging.trial_command};
  for (const std::filesystem::path& file : descriptor_.libraries) {
    // An isolated application needs no trial process: a library that fails to load harms only its own process.
    loader::StagedLibrary staged =
        context_.process != nullptr
            ? loader::StagedLibrary{file, staging.folder, file.lexically_relative(application_folder)}
            : stage_library(staging, file, application_folder, diagnostics);
    libraries_.push_back(
        Library::load(std::move(staged), context_, [this, host](Call& call) { return host(*this, call); }));
    register_components(*libraries_.back());
  }
}

void Module::register_components(Library& library) {
  std::string answer;
  try {
    answer = library.call(REEVE_REGISTER, 0, descriptor_.context_parameters);
  } catch (const Failure& failure) {
    throw std::runtime_error{fmt::format("{}: REEVE_MODULE threw: {}", library.name(), failure.what())};
  }
  std::size_t index = 0;
  for (auto fields : wire::Reader{answer}.next<std::vector<wire::Reader>>()) {
    auto [kind, class_name, path] = fields.read<std::uint32_t, std::string, std::string>();
    if (const Registration* first = find(class_name, {kind})) {
      throw std::runtime_error{
          fmt::format("{}: '{}' is already registered, by {}", library.name(), class_name, first->library->name())};
    }
    registrations_.push_back({&library, index++, kind, std::move(class_name), std::move(path)});
  }
}

const Registration* Module::find(std::string_view class_name, std::initializer_list<std::uint32_t> kinds) const {
  const auto found = std::ranges::find_if(registrations_, [&](const Registration& each) {
    return each.class_name == class_name && is_one_of(each.kind, kinds);
  });
  return found != registrations_.end() ? &*found : nullptr;
}

std::string Module::list_classes(std::initializer_list<std::uint32_t> kinds) const {
  if (libraries_.empty()) return fmt::format("module '{}' has no library: put one in its lib folder", name());
  std::string names;
  for (const Registration& each : registrations_) {
    if (is_one_of(each.kind, kinds)) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", each.class_name);
  }
  return names.empty() ? "the module's libraries register none of this kind" : "registered are " + names;
}

void Module::start() {
  for (const auto& library : libraries_) {
    try {
      library->call(REEVE_START, 0);
    } catch (const Failure& failure) {
      throw std::runtime_error{fmt::format("{}: a start hook threw: {}", library->name(), failure.what())};
    }
  }
}

void Module::send_to_libraries(std::uint32_t operation) {
  for (auto library = libraries_.rbegin(); library != libraries_.rend(); ++library) {
    try {
      (*library)->call(operation, 0);
    } catch (const std::exception& failure) {
      context_.log.error("{} failed while stopping: {}", (*library)->name(), failure.what());
    }
  }
}

void Module::retire() {
  for (const auto& library : libraries_) library->retire();
  registrations_.clear();
  libraries_.clear();
}

}  // namespace reeve::containers
