#include <boost/json/serialize.hpp>

#include "descriptors/explain.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

std::string subsystem_xml(const std::string& name, const std::string& body) {
  return "<subsystem xmlns='urn:jboss:domain:" + name + "'>" + body + "</subsystem>";
}

class JBoss : public DescriptorTest {
 public:
  Domain with_subsystem(const std::string& name, const std::string& body) {
    config_xml(subsystem_xml(name, body) + tag("self-tuning", named("work-manager", "W")));
    return domain();
  }
};

TEST_F(JBoss, TheThreeVersionsGiveOnePool) {
  domain_options.cpus = 3;
  const std::string factory = "<thread-factory name='F' priority='3' cpu-affinity='1' stack-size='256k'/>";
  const std::string keepalive = "<keepalive-time time='2' unit='${unit:MINUTES}'/>";
  const Domain old = with_subsystem("threads:1.0", R"(<bounded-queue-thread-pool name="P" blocking="true">
      <core-threads count="2"/><queue-length count="1" per-cpu="3"/><max-threads count="0.4" per-cpu="2.5"/>
      <thread-factory name="F"/>)" + keepalive + "</bounded-queue-thread-pool>" +
                                                       factory);
  const ThreadPool& pool = old.thread_pools.at(0);
  EXPECT_EQ(describe(pool), "bounded, 2 to 8 threads, a queue of 10; when full it blocks");
  EXPECT_EQ(pool.keepalive, 2min);
  EXPECT_EQ(pool.thread_factory.stack_size, 256U << 10U);
  EXPECT_THAT(explain_text(&old, {}), HasSubstr("with task 13 at once; task 19 finds the pool full"));
  EXPECT_TRUE(old == with_subsystem("threads:1.1", factory + R"(<blocking-bounded-queue-thread-pool name="P">
      <core-threads count="2"/><queue-length count="10"/><max-threads count="8"/><thread-factory name="F"/>)" +
                                                       keepalive + "</blocking-bounded-queue-thread-pool>"));
  EXPECT_TRUE(old == with_subsystem("threads:2.0", factory + R"(<blocking-bounded-queue-thread-pool name="P"
      core-threads="2" queue-length="10" max-threads="8" thread-factory="F">)" +
                                                       keepalive + "</blocking-bounded-queue-thread-pool>"));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(JBoss, MistakesInPoolsAreErrorsWithTheirLine) {
  const auto pool = [](const std::string& name, const std::string& more) {
    return "\n<queueless-thread-pool max-threads='1' name='" + name + "' " + more + "/>";
  };
  with_subsystem("threads:2.0", pool("A", "handoff-executor='B'") + pool("B", "handoff-executor='W'"));
  EXPECT_THAT(problems(), IsEmpty());
  const std::vector<std::pair<std::string, std::string>> cases{
      {pool("A", "handoff-executor='B'") + pool("B", "handoff-executor='A'"), "loop: A -> B -> A"},
      {pool("A", "") + pool("A", ""), "duplicate thread pool 'A'"},
      {pool("A", "") + pool("B", "thread-factory='F'"), "no thread factory 'F'"},
      {pool("A", "") + pool("B", "handoff-executor='Z'"), "'Z' to hand off to"},
      {pool("A", "") + pool("B", "queue-length='1'"), "unknown attribute queue-length"},
      {"\n\n<thread-factory name='F' cpu-affinity='3-1'/>", "list of CPUs"}};
  for (const auto& [body, message] : cases) {
    with_subsystem("threads:2.0", body);
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("config.xml:3:"), HasSubstr("error"), HasSubstr(message))));
  }
  with_subsystem("thread:2.0", "");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("no subsystem has the namespace")));
}

TEST_F(JBoss, AWholeFileShowsThePoolsOfOtherSubsystems) {
  const std::string profile =
      subsystem_xml("jca:1.1", R"(<default-workmanager><short-running-threads><queue-length count="5"/>
          <max-threads count="4"/></short-running-threads></default-workmanager>)") +
      subsystem_xml(
          "ejb3:1.2",
          "<thread-pools><thread-pool name='default'><max-threads count='10'/></thread-pool></thread-pools>") +
      subsystem_xml("web:1.1", "<queueless-thread-pool name='not-ours'/>");
  const auto file =
      write("domain.xml", "<domain xmlns='urn:jboss:domain:1.4'><profiles><profile name='a'>" + profile +
                              "</profile><profile name='b'>" + profile + "</profile></profiles></domain>");
  EXPECT_EQ(classify(file), PathKind::domain);
  const Domain read = domain("domain.xml");
  EXPECT_THAT(problems(), IsEmpty());
  ASSERT_EQ(read.thread_pools.size(), 4U);
  EXPECT_EQ(read.thread_pools[0].name, "short-running-threads");
  EXPECT_TRUE(read.thread_pools[0].blocking);
  EXPECT_EQ(read.thread_pools[3].profile, "b");
  EXPECT_THAT(explain_text(&read, {}), HasSubstr("its queue is unbounded"));
  EXPECT_THAT(boost::json::serialize(explain_json(&read, {}, diagnostics)), HasSubstr("its queue is unbounded"));
}

TEST_F(JBoss, ReadsLogging) {
  const Logging logging = present(with_subsystem("logging:1.1", R"(
    <async-handler name="A"><queue-length value="64"/><overflow-action value="DISCARD"/>
      <subhandlers><handler name="F"/></subhandlers></async-handler>
    <size-rotating-file-handler name="F"><level name="WARN"/><formatter><named-formatter name="P"/></formatter>
      <file relative-to="jboss.server.log.dir" path="server.log"/><rotate-size value="10k"/></size-rotating-file-handler>
    <formatter name="P"><pattern-formatter pattern="%s%n"/></formatter>
    <logger category="shop" use-parent-handlers="false"><level name="debug"/></logger>
    <root-logger><handlers><handler name="A"/></handlers></root-logger>)")
                                      .logging);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_TRUE(logging.handlers.at(0).discard_on_overflow);
  const LogHandler& file = logging.handlers.at(1);
  EXPECT_EQ(file.file, "logs/server.log");
  EXPECT_EQ(file.rotate_size, 10240U);
  EXPECT_EQ(file.level, LogLevel::warn);
  EXPECT_EQ(present(file.pattern).location.line(), 6);
  EXPECT_EQ(logging.loggers.at(0).level, LogLevel::debug);
  EXPECT_EQ(logging.root.level, LogLevel::info);

  with_subsystem("logging:1.1",
                 R"(<async-handler name="A"><subhandlers><handler name="A"/></subhandlers></async-handler>
    <logger category="c"><level name="LOUD"/></logger>
    <root-logger><handlers><handler name="B"/></handlers></root-logger>)");
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("cannot be a subhandler"), HasSubstr("'LOUD'"), HasSubstr("no log handler 'B'")));
}

}  // namespace
}  // namespace reeve::descriptors
