// A module's libraries and the components that they register. Loading and unloading are for one thread; what is
// registered may then be read by any.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/containers/boundary/library.hpp"
#include "server/containers/registered_classes.hpp"
#include "server/support/call_context.hpp"

namespace reeve::containers {

class TokenCheck;

struct Registration {
  Library* library = nullptr;
  std::size_t index = 0;
  std::uint32_t kind = 0;  ///< a reeve_component_kind
  std::string class_name;
  std::string path;

  /// Builds the component, whose constructor runs in `context`. Throws Failure.
  ObjectRef create(const std::string& name, const descriptors::Parameters& parameters,
                   const CallContext& context) const;
};

class Module {
 public:
  using HostCallHandler = std::function<bool(const Module&, Call&)>;

  Module(ApplicationContext& context, const descriptors::Module& descriptor)
      : context_(context), descriptor_(descriptor) {}

  ApplicationContext& context() const { return context_; }
  const descriptors::Module& descriptor() const { return descriptor_; }
  const std::string& name() const { return descriptor_.name; }

  /// Null unless the module has <bearer-tokens>. Valid from load() on.
  const TokenCheck* token_check() const { return token_check_.get(); }

  /// Loads the libraries and has them register. Throws on failure, and reports the declared classes that none
  /// registers.
  void load(std::vector<loader::StagedLibrary> libraries, const HostCallHandler& host,
            descriptors::Diagnostics& diagnostics);

  const std::vector<Registration>& registrations() const { return registrations_; }
  /// The same, as plain values.
  const std::vector<RegisteredClass>& classes() const { return classes_; }

  /// Null if no library registers a component of one of these kinds under that name.
  const Registration* find(std::string_view class_name, const std::vector<std::uint32_t>& kinds) const;

  /// Runs the start hooks. Throws on failure.
  void start();

  /// Sends each library an operation without fields, last library first. A failure is logged.
  void send_to_libraries(std::uint32_t operation);

  /// Lets the libraries be closed. None of their code may run afterwards.
  void retire();

 private:
  void register_components(Library& library);

  ApplicationContext& context_;
  const descriptors::Module& descriptor_;
  std::shared_ptr<const TokenCheck> token_check_;
  std::vector<std::shared_ptr<Library>> libraries_;
  std::vector<Registration> registrations_;
  std::vector<RegisteredClass> classes_;
};

}  // namespace reeve::containers
