#include "server/containers/module.hpp"

#include <algorithm>
#include <stdexcept>

#include "server/containers/identity/token_check.hpp"

namespace reeve::containers {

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

void Module::load(std::vector<loader::StagedLibrary> libraries, const HostCallHandler& host,
                  descriptors::Diagnostics& diagnostics) {
  if (descriptor_.security.bearer_tokens) token_check_ = std::make_shared<const TokenCheck>(context_, descriptor_);
  for (loader::StagedLibrary& staged : libraries) {
    libraries_.push_back(
        Library::load(std::move(staged), context_, [this, host](Call& call) { return host(*this, call); }));
    register_components(*libraries_.back());
  }
  report_unregistered_classes(descriptor_, classes_, diagnostics);
}

void Module::register_components(Library& library) {
  std::string answer;
  try {
    answer = library.call(REEVE_REGISTER, 0, descriptor_.context_parameters);
  } catch (const Failure& failure) {
    throw std::runtime_error{fmt::format("{}: REEVE_MODULE threw: {}", library.name(), failure.what())};
  }
  std::size_t index = 0;
  for (const RegisteredClass& each : read_registered_classes(library.name(), answer)) {
    if (const RegisteredClass* first = find_class(classes_, each.class_name, {each.kind})) {
      throw std::runtime_error{describe_second_registration(each, *first)};
    }
    classes_.push_back(each);
    registrations_.push_back({&library, index++, each.kind, each.class_name, each.path});
  }
}

const Registration* Module::find(std::string_view class_name, const std::vector<std::uint32_t>& kinds) const {
  const auto found = std::ranges::find_if(registrations_, [&](const Registration& each) {
    return each.class_name == class_name && std::ranges::find(kinds, each.kind) != kinds.end();
  });
  return found != registrations_.end() ? &*found : nullptr;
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
