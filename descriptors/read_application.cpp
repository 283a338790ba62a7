#include <array>
#include <set>

#include <fmt/format.h>

#include "descriptors/layout.hpp"
#include "descriptors/read.hpp"
#include "descriptors/shared_cookies.hpp"
#include "descriptors/unique_names.hpp"
#include "descriptors/weblogic/module_reader.hpp"
#include "descriptors/weblogic/naming_reader.hpp"
#include "descriptors/weblogic/plan.hpp"
#include "descriptors/weblogic/scheduling_reader.hpp"
#include "descriptors/weblogic/security_reader.hpp"
#include "descriptors/weblogic/unsupported.hpp"
#include "descriptors/weblogic/url_paths.hpp"
#include "descriptors/xml/reader.hpp"

namespace reeve::descriptors {
namespace {

using weblogic::without_archive_suffix;

class ApplicationReader {
 public:
  ApplicationReader(const ApplicationOptions& options, Diagnostics& diagnostics)
      : options_(options), diagnostics_(diagnostics), reader_(options.environment, diagnostics), plan_(open_plan()) {}

  Application read(const std::filesystem::path& given) {
    std::error_code error;
    path_ = std::filesystem::absolute(given, error).lexically_normal();
    if (!path_.has_filename()) path_ = path_.parent_path();
    application_.name = options_.name.empty() ? default_name() : options_.name;

    if (is_folder(path_)) {
      read_folder();
    } else if (path_.extension() == ".so" && is_present(path_)) {
      in_folder_ = false;
      read_descriptors_of_application();
      Module& module = read_module("", std::nullopt);
      module.web = true;
      module.libraries = {path_};
    } else {
      in_folder_ = false;
      read_lone_descriptor();
    }
    std::vector<std::string> names;
    names.reserve(application_.modules.size());
    for (const Module& module : application_.modules) names.push_back(module.name);
    plan_.report_unapplied(names);
    report_shared_cookies(application_, diagnostics_);
    reader_.report_unused();
    return std::move(application_);
  }

 private:
  struct ListedModule {
    Name uri;
    std::optional<Name> context_root;
  };

  xml::Element open_plan() {
    if (!options_.plan) return reader_.absent();
    const std::string name =
        options_.plan_display_name.empty() ? options_.plan->filename().string() : options_.plan_display_name;
    return reader_.adopt(reader_.load(*options_.plan, name, SourceRole::plan), "deployment-plan");
  }

  std::string default_name() const {
    if (is_folder(path_) || path_.extension() == ".so") return without_archive_suffix(path_.filename().string());
    const std::filesystem::path parent = path_.parent_path();
    const bool in_module = parent.filename() == "WEB-INF" || parent.filename() == "META-INF";
    return without_archive_suffix((in_module ? parent.parent_path().filename() : path_.stem()).string());
  }

  // Reads the first of `files` that exists, and applies the plan to it. `root` is the root element that it must have.
  // `folder` is the module's folder with a trailing slash, or empty for a lone module and for the application.
  xml::Element open(std::string_view root, const std::string& folder, std::initializer_list<std::string_view> files) {
    std::optional<xml::Node> tree;
    if (lone_descriptor_ && lone_descriptor_->name == root) tree.swap(lone_descriptor_);
    bool unreadable = false;
    for (const std::string_view file : files) {
      const std::string name = folder + std::string{file};
      if (!in_folder_ || !is_present(path_ / name)) continue;
      files_read_.insert(path_ / name);
      if (tree || unreadable) {
        diagnostics_.error(Location{options_.display_prefix + name}, "the module has this descriptor in META-INF too",
                           "keep one");
        continue;
      }
      tree = reader_.load(path_ / name, options_.display_prefix + name);
      unreadable = !tree;
    }
    const std::string module = folder.empty() ? application_.name : module_name(folder);
    if (!unreadable) plan_.apply(tree, root, module, folder.empty());
    return reader_.adopt(std::move(tree), root);
  }

  static std::string module_name(const std::string& folder) {
    return without_archive_suffix(std::filesystem::path{folder}.parent_path().filename().string());
  }

  std::vector<ListedModule> read_descriptors_of_application() {
    const xml::Element standard = open("application", "", {"META-INF/application.xml"});
    const xml::Element vendor = open("weblogic-application", "", {"META-INF/weblogic-application.xml"});
    weblogic::SchedulingReader{weblogic::Grammar::descriptor, application_.scheduling}.read(vendor);
    application_.admin_mode_trigger = weblogic::read_stuck_trigger(vendor.child("application-admin-mode-trigger"));
    read_isolation(vendor);
    roles_ = weblogic::read_role_assignments(vendor.child("security"));
    roles_.merge(weblogic::read_role_assignments(vendor));
    application_.naming = weblogic::read_naming(standard);
    weblogic::read_naming_targets(vendor, application_.naming);

    std::vector<ListedModule> listed;
    for (const xml::Element& module : standard.children("module")) {
      const xml::Element entry = module.one_of({"web", "ejb", "connector"});
      const bool web = entry.name() == "web";
      auto uri = (web ? entry.required("web-uri") : entry).nonempty();
      auto root = web ? weblogic::read_context_root(entry.child("context-root")) : std::nullopt;
      if (uri) listed.push_back({std::move(*uri), std::move(root)});
    }
    weblogic::report_unsupported_in_application(standard, vendor);
    return listed;
  }

  // <isolation> in any one descriptor isolates the whole application. Of several memory limits, the lowest applies.
  void read_isolation(const xml::Element& root) {
    const xml::Element element = root.child("isolation").strict();
    if (!element) return;
    if (!element.has_elements() && !element.text_or("").empty())
      element.reject("it takes no value", "write <isolation/>");
    if (!application_.isolation) application_.isolation.emplace();
    std::optional<std::int64_t>& limit = application_.isolation->memory_limit;
    const auto own = element.child("memory-limit").size(std::int64_t{16} << 20U, std::int64_t{1} << 50U);
    if (own && (!limit || *own < *limit)) limit = own;
  }

  Module& read_module(const std::string& folder, const std::optional<Name>& context_root) {
    Module& module = application_.modules.emplace_back();
    module.name = folder.empty() ? application_.name : module_name(folder);
    module.folder = in_folder_ ? (path_ / folder).parent_path() : path_.parent_path();
    module.context_root.value = "/" + module.name;

    const xml::Element web_app = open("web-app", folder, {"WEB-INF/web.xml"});
    const xml::Element weblogic_web_app = open("weblogic-web-app", folder, {"WEB-INF/weblogic.xml"});
    const xml::Element ejb_jar = open("ejb-jar", folder, {"META-INF/ejb-jar.xml", "WEB-INF/ejb-jar.xml"});
    const xml::Element weblogic_ejb_jar =
        open("weblogic-ejb-jar", folder, {"META-INF/weblogic-ejb-jar.xml", "WEB-INF/weblogic-ejb-jar.xml"});
    weblogic::SchedulingReader scheduling{weblogic::Grammar::descriptor, module.scheduling};
    read_isolation(weblogic_web_app);
    read_isolation(weblogic_ejb_jar);
    scheduling.read(weblogic_web_app);
    scheduling.read(weblogic_ejb_jar);
    weblogic::read_web_module(web_app, weblogic_web_app, roles_, module);
    module.beans = weblogic::read_beans(ejb_jar, weblogic_ejb_jar);
    weblogic::report_unsupported_in_web_module(web_app, weblogic_web_app);
    weblogic::report_unsupported_in_beans(ejb_jar, weblogic_ejb_jar);
    if (context_root) module.context_root = *context_root;

    module.web = web_app || weblogic_web_app || (in_folder_ && is_folder(module.folder / "WEB-INF"));
    if (in_folder_) module.libraries = find_libraries(module.folder, options_.display_prefix + folder, diagnostics_);
    if (!folder.empty())
      report_unread_files(module.folder, options_.display_prefix + folder, files_read_, diagnostics_);
    return module;
  }

  // Returns the module's folder with a trailing slash. Reports an error and returns empty if it has none.
  std::string folder_of(const Name& uri) const {
    const std::filesystem::path written = std::filesystem::path{uri.value}.relative_path().lexically_normal();
    const std::string name = join(split(written.string(), '/'), "/");
    if (name.empty() || name == "." || name == ".." || name.starts_with("../")) {
      diagnostics_.error(uri.location, fmt::format("the module {} is not inside the application", quote(uri.value)));
      return {};
    }
    for (const std::string& folder : {name, without_archive_suffix(name)}) {
      if (is_folder(path_ / folder)) return folder + "/";
    }
    diagnostics_.error(uri.location, "the application has no folder " + quote(without_archive_suffix(name)),
                       is_present(path_ / name) ? "unpack the archive into a folder of that name" : "");
    return {};
  }

  void read_folder() {
    const std::vector<ListedModule> listed = read_descriptors_of_application();
    const bool has_descriptors = !files_read_.empty();
    const bool is_module = is_folder(path_ / "WEB-INF") || is_present(path_ / "META-INF/ejb-jar.xml") ||
                           is_present(path_ / "META-INF/weblogic-ejb-jar.xml");
    const std::vector<std::string> found = find_module_folders(path_, options_.display_prefix, diagnostics_);
    if (!listed.empty() || (!found.empty() && !is_module)) {
      read_modules(listed, found);
    } else if (is_module || (is_folder(path_ / "META-INF") && !has_descriptors) ||
               !find_libraries(path_, options_.display_prefix, diagnostics_).empty()) {
      Module& module = read_module("", std::nullopt);
      module.web = module.web || !is_folder(path_ / "META-INF");
    } else {
      diagnostics_.error(Location{options_.display_prefix.empty() ? application_.name : options_.display_prefix},
                         "this folder holds no module", "a module is a folder with WEB-INF or META-INF");
    }
    report_unread_files(path_, options_.display_prefix, files_read_, diagnostics_);
  }

  void read_modules(const std::vector<ListedModule>& listed, const std::vector<std::string>& found) {
    std::set<std::string> unlisted{found.begin(), found.end()};
    UniqueNames names{"module", diagnostics_};
    UniqueNames roots{"context root", diagnostics_};
    const auto add = [&](const std::string& folder, const Location& place, const std::optional<Name>& context_root) {
      if (!names.claim({module_name(folder), place})) return;
      const Module& module = read_module(folder, context_root);
      const Name& root = module.context_root;
      if (module.web)
        roots.claim({root.value.empty() ? "/" : root.value, root.location.known() ? root.location : place});
    };
    for (const ListedModule& module : listed) {
      const std::string folder = folder_of(module.uri);
      if (folder.empty()) continue;
      add(folder, module.uri.location, module.context_root);
      unlisted.erase(folder.substr(0, folder.size() - 1));
    }
    for (const std::string& folder : unlisted) {
      const Location place{options_.display_prefix + folder};
      if (listed.empty()) {
        add(folder + "/", place, std::nullopt);
      } else {
        diagnostics_.warning(place, "application.xml does not list this module, so it is left out");
      }
    }
  }

  void read_lone_descriptor() {
    static constexpr std::array<std::string_view, 4> module_roots{"web-app", "weblogic-web-app", "ejb-jar",
                                                                  "weblogic-ejb-jar"};
    lone_descriptor_ = reader_.load(path_, options_.display_prefix + path_.filename().string());
    if (!lone_descriptor_) return;
    const std::string root = lone_descriptor_->name;
    const Location location = lone_descriptor_->location;
    if (root == "deployment-plan") {
      const weblogic::Plan checked{open(root, "", {})};
    } else if (root == "application" || root == "weblogic-application") {
      read_descriptors_of_application();
    } else if (contains(module_roots, root)) {
      read_module("", std::nullopt);
    } else if (root == "weblogic-connector" || root == "connector") {
      diagnostics_.note(location, "an adapter's descriptor is unused: its library registers it as a message source");
    } else {
      diagnostics_.error(location, fmt::format("<{}> is not the root of any descriptor that is known here", root));
    }
  }

  const ApplicationOptions& options_;
  Diagnostics& diagnostics_;
  xml::Reader reader_;
  weblogic::Plan plan_;
  std::filesystem::path path_;
  bool in_folder_ = true;  // false for a bare library or a lone descriptor: the files beside it are not read
  std::optional<xml::Node> lone_descriptor_;
  std::set<std::filesystem::path> files_read_;
  RoleAssignments roles_;
  Application application_;
};

}  // namespace

Application read_application(const std::filesystem::path& path, const ApplicationOptions& options,
                             Diagnostics& diagnostics) {
  return ApplicationReader{options, diagnostics}.read(path);
}

}  // namespace reeve::descriptors
