// Reads descriptors from public repositories, and compares the result with the expected.json beside them. The files are
// not part of this repository: these tests run only if the variable REEVE_REAL_DESCRIPTORS names their folder.
#include <fstream>
#include <set>
#include <sstream>

#include <boost/json/parse.hpp>

#include "descriptors/text.hpp"
#include "descriptors/xml/expression.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using Fact = boost::json::value;

Fact fact(const Fact& object, const std::string& key) {
  const Fact* found = object.is_object() ? object.as_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : Fact{};
}

boost::json::array facts(const Fact& object, const std::string& key) {
  const Fact list = fact(object, key);
  return list.is_null() ? boost::json::array{} : list.as_array();
}

// As text, with expressions at their defaults; empty when absent.
std::string fact_text(const Fact& value) {
  if (value.is_string()) return xml::expand(std::string{value.as_string()}, {}).text;
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  return value.is_null() ? "" : std::to_string(value.as_int64());
}

std::string fact_text(const Fact& object, const std::string& key) { return fact_text(fact(object, key)); }

int fact_number(const Fact& object, const std::string& key) { return std::stoi("0" + fact_text(object, key)); }

constexpr int real_cpus = 2;

void expect_constraint(const Scheduling& scheduling, Kind kind, const std::optional<Name>& use, const Fact& expected) {
  EXPECT_EQ(use.value_or(Name{}).value, fact_text(expected, "ref") + fact_text(expected, "name"));
  if (fact(expected, "name").is_null()) return;
  const Constraint* constraint = find_named(scheduling.constraints, fact_text(expected, "name"));
  ASSERT_NE(constraint, nullptr);
  EXPECT_EQ(constraint->kind, kind);
  EXPECT_EQ(constraint->count.value_or(0), fact_number(expected, "value"));
  EXPECT_EQ(constraint->pool.value_or(Name{}).value, fact_text(expected, "pool"));
}

void expect_scheduling(const Scheduling& scheduling, const Fact& file) {
  ASSERT_EQ(scheduling.work_managers.size(), facts(file, "work_managers").size());
  auto manager = scheduling.work_managers.begin();
  for (const Fact& expected : facts(file, "work_managers")) {
    EXPECT_EQ(manager->name, fact_text(expected, "name"));
    EXPECT_EQ(join(manager->targets, ","), fact_text(expected, "target"));
    EXPECT_EQ(manager->options.ignore_stuck_threads, fact_text(expected, "ignore_stuck_threads") == "true");
    const Fact request_class = fact(expected, "request_class");
    EXPECT_EQ(manager->request_class.value_or(ClassReference{}).name.value,
              fact_text(request_class, "ref") + fact_text(request_class, "name"));
    if (const RequestClass* own = find_named(scheduling.request_classes, fact_text(request_class, "name"))) {
      EXPECT_EQ(element_name(own->kind), fact_text(request_class, "kind") + "-request-class");
      EXPECT_EQ(own->goal.value_or(0ms).count(), fact_number(request_class, "value"));
    }
    EXPECT_EQ(manager->options.shutdown_trigger.value_or(StuckTrigger{.stuck_thread_count = 0}).stuck_thread_count,
              fact_number(fact(expected, "shutdown_trigger"), "stuck-thread-count"));
    expect_constraint(scheduling, Kind::min_threads, manager->min_threads, fact(expected, "min"));
    expect_constraint(scheduling, Kind::max_threads, manager->max_threads, fact(expected, "max"));
    expect_constraint(scheduling, Kind::capacity, manager->capacity, fact(expected, "capacity"));
    ++manager;
  }
  for (const Fact& expected : facts(file, "named_constraints")) {
    expect_constraint(scheduling, present(kind_of_element(fact_text(expected, "kind") + "-threads-constraint")),
                      Name{fact_text(expected, "name")}, expected);
  }
}

void expect_pool(const ThreadPool& pool, const Fact& expected) {
  const auto size = [&](const std::string& key) {
    return fact_number(expected, key) + real_cpus * fact_number(expected, key + "-per-cpu");
  };
  const std::string kind = fact_text(expected, "kind");
  EXPECT_THAT(kind, testing::StartsWith((kind.starts_with("blocking-") ? "blocking-" : "") +
                                        std::string{to_string(pool.kind)}));
  EXPECT_EQ(pool.blocking, kind.starts_with("blocking") || fact_text(expected, "blocking") == "true");
  EXPECT_EQ(pool.max_threads, std::max(size("max-threads"), size("core-threads")));
  EXPECT_EQ(pool.core_threads, size("core-threads") > 0 ? size("core-threads") : pool.max_threads);
  EXPECT_EQ(pool.queue_length.value_or(0), size("queue-length"));
  EXPECT_EQ(pool.allow_core_timeout, fact_text(expected, "allow-core-timeout") == "true");
  EXPECT_EQ(pool.thread_factory.name, fact_text(expected, "thread-factory"));
  EXPECT_EQ(pool.handoff.value_or(Name{}).value, fact_text(expected, "handoff-executor"));
  const Fact keepalive = fact(expected, "keepalive-time");
  EXPECT_EQ(pool.keepalive.value_or(0s),
            fact_number(keepalive, "time") * (fact_text(keepalive, "unit") == "seconds" ? 1000ms : 1ms));
}

void expect_domain(const Domain& domain, const Fact& file) {
  expect_scheduling(domain.scheduling, file);
  auto pool = domain.thread_pools.begin();
  for (const Fact& subsystem : facts(file, "threads_subsystems")) {
    for (const Fact& expected : facts(subsystem, "pools")) {
      pool = std::ranges::find(pool, domain.thread_pools.end(), fact_text(expected, "name"), &ThreadPool::name);
      ASSERT_NE(pool, domain.thread_pools.end()) << fact_text(expected, "name");
      expect_pool(*pool++, expected);
    }
    for (const Fact& expected : facts(subsystem, "thread_factories")) {
      const ThreadFactory* factory = domain.thread_factories.named(fact_text(expected, "name"));
      ASSERT_NE(factory, nullptr);
      EXPECT_EQ(factory->group_name, fact_text(expected, "group-name"));
      EXPECT_EQ(factory->priority.value_or(0), fact_number(expected, "priority"));
      const std::string pattern = fact_text(expected, "thread-name-pattern");
      EXPECT_EQ(factory->thread_name_pattern, pattern.empty() ? ThreadFactory{}.thread_name_pattern : pattern);
    }
  }
  for (const Fact& expected : facts(file, "app_deployments")) {
    const AppDeployment* deployment = find_named(domain.app_deployments, fact_text(expected, "name"));
    ASSERT_NE(deployment, nullptr);
    EXPECT_THAT(deployment->source_path.string(), testing::EndsWith(fact_text(expected, "source-path")));
    EXPECT_EQ(join(deployment->targets, ","), fact_text(expected, "target"));
  }
  if (const Fact expected = fact(file, "data_source"); !expected.is_null()) {
    EXPECT_EQ(domain.data_sources.at(0).name, fact_text(expected, "name"));
    EXPECT_EQ(domain.data_sources.at(0).max_capacity, fact_number(expected, "max_capacity"));
    for (const Fact& name : facts(expected, "jndi_names")) {
      EXPECT_THAT(domain.data_sources.at(0).jndi_names, testing::Contains(fact_text(name)));
    }
  }
  for (const Fact& expected : facts(file, "jms")) {
    const Destination* destination = domain.destinations.by_any_name(fact_text(expected, "jndi_name"));
    const ConnectionFactory* factory = domain.connection_factories.by_any_name(fact_text(expected, "jndi_name"));
    EXPECT_EQ((destination != nullptr ? destination->name : "") + (factory != nullptr ? factory->name : ""),
              fact_text(expected, "name"));
  }
}

void expect_module(const Application& application, const Fact& file) {
  const Module module = application.modules.empty() ? Module{} : application.modules.front();
  expect_scheduling(module.scheduling, file);
  Diagnostics without_a_domain;
  const Resolution resolution{application, nullptr, without_a_domain};
  boost::json::object policies;
  for (const Component& component : resolution.components()) {
    const std::string kind = component.kind == ComponentKind::bean ? "ejb:" : "servlet:";
    if (component.dispatch_policy)
      policies[component.name == "*" ? "module" : kind + component.name] = component.dispatch_policy->value;
  }
  EXPECT_TRUE((policies.empty() ? Fact{} : Fact(policies)) == fact(file, "dispatch_policies"));
  std::vector<std::string> consumers;
  std::set<std::string> references;
  for (const Bean& bean : module.beans) {
    if (bean.kind == BeanKind::message_driven) consumers.push_back(bean.name);
    for (const ResourceReference& reference : bean.naming.references) {
      if (reference.kind == ReferenceKind::work_manager) references.insert(reference.name);
    }
  }
  for (const Fact& name : facts(file, "message_driven")) EXPECT_THAT(consumers, testing::Contains(fact_text(name)));
  for (const Fact& name : facts(file, "work_manager_resource_refs"))
    EXPECT_THAT(references, testing::Contains(fact_text(name)));
}

class RealFiles : public DescriptorTest {
 public:
  void SetUp() override {
    if (real.empty()) GTEST_SKIP() << "REEVE_REAL_DESCRIPTORS is not set";
    ASSERT_TRUE(std::filesystem::exists(real / "expected.json")) << real << " has no expected.json";
    domain_options.cpus = real_cpus;
    std::stringstream text;
    text << std::ifstream{real / "expected.json"}.rdbuf();
    cases = boost::json::parse(text.str());
  }

  std::filesystem::path real = process_environment("REEVE_REAL_DESCRIPTORS").value_or("");
  Fact cases;
};

TEST_F(RealFiles, EachGivesItsFactsAndOnlyTheProblemsThatItHas) {
  const std::map<std::string, std::string> known_problems{
      {"domain-chips", "there is no file|config.xml:97:1: warning: <domain> takes no text"},
      {"domain-parcel", "there is no file"},
      {"jboss-720-threads11", "duplicate thread pool 'test-pool'"},
      {"plan-prefixed", "no variable 'new_context_root'"},
      {"wildfly-expressions", "duplicate thread pool 'test-pool'|core-threads is above"},
      {"windup-dtd81-ejb", "warning: nothing here has the type 'javax.mail.Session'"},
      {"wildfly-threads20", "duplicate thread pool 'test-pool'"}};
  const std::set<std::string> with_unsupported_settings{"domain-chips", "domain-parcel", "mdb-example",
                                                        "tomee-wls81",  "tomee-wls9",    "windup-dtd81-ejb"};
  for (const auto& entry : cases.as_object()) {
    const std::string name{entry.key()};
    for (const auto& file : entry.value().at("files").as_object()) {
      const std::filesystem::path path = real / name / std::string{file.key()};
      SCOPED_TRACE(path);
      if (classify(path) == PathKind::domain) {
        const Domain read = domain(path);
        expect_domain(read, file.value());
        for (const Fact& resource : facts(file.value(), "jdbc_system_resources")) {
          const std::string its_file = fact_text(resource, "descriptor-file-name");
          if (std::filesystem::exists(path.parent_path() / its_file)) {
            EXPECT_NE(read.data_sources.by_any_name(fact_text(resource, "name")), nullptr);
          } else {
            EXPECT_THAT(diagnostics.to_string(), HasSubstr("there is no file " + quote(its_file)));
          }
        }
      } else {
        expect_module(application(path), file.value());
      }
      const auto known = known_problems.find(name);
      std::string expected = known != known_problems.end() ? known->second : "^$";
      if (with_unsupported_settings.contains(name)) expected += "|warning: .* is not supported";
      EXPECT_THAT(problems(), testing::Each(testing::ContainsRegex(expected)));
    }
  }
}

TEST_F(RealFiles, WhatAnApplicationUsesAndDoesNotDefineIsReported) {
  for (const auto& entry : cases.as_object()) {
    const Fact undefined = entry.value().at("not_defined_in_case");
    if (undefined.as_object().empty()) continue;
    const std::filesystem::path whole = real / std::string{entry.key()};
    const boost::json::object& files = entry.value().at("files").as_object();
    diagnostics = {};
    const Resolution resolution{application(files.size() == 1 ? whole / std::string{files.begin()->key()} : whole),
                                nullptr, diagnostics};
    for (const auto& kind : undefined.as_object()) {
      for (const Fact& name : kind.value().as_array()) {
        EXPECT_THAT(diagnostics.to_string(Severity::warning), HasSubstr(quote(fact_text(name)))) << whole;
      }
    }
  }
}

TEST_F(RealFiles, APlanReachesItsModule) {
  write("example/example2.war/WEB-INF/weblogic.xml",
        tag("weblogic-web-app",
            tag("resource-description", tag("res-ref-name", "jdbc/LogicalDS") + tag("jndi-name", "old"))));
  application_options.plan = real / "plan-prefixed/plan.xml";
  application("example");
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("no variable 'new_context_root'"), HasSubstr("error: <jndi-name> is empty")));
}

TEST_F(RealFiles, AModuleFindsItsWorkManagerInAClustersDomain) {
  domain_options.server = "ops-ms-1";
  const Domain read = domain(real / "domain-parcel");
  const Resolution resolution{application(real / "parcel-web"), &read, diagnostics};
  EXPECT_FALSE(diagnostics.has_errors());
  const Dispatch dispatch = resolution.dispatch("parcel-web", ComponentKind::servlet, "any");
  ASSERT_EQ(dispatch.found_in, Scope::domain);
  EXPECT_EQ(dispatch.name(), "wm/ops/ops-webui");
  EXPECT_EQ(present(dispatch.work_manager->min_threads).count, 5);
  EXPECT_EQ(present(dispatch.work_manager->max_threads).count, 15);
}

}  // namespace
}  // namespace reeve::descriptors
