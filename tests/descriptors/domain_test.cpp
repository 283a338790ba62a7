#include <boost/json/serialize.hpp>

#include "descriptors/explain.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

class Domains : public DescriptorTest {
 public:
  void data_source(const std::string& driver_params, const std::string& pool_params, const std::string& more = "") {
    config_xml(named("jdbc-system-resource", "Orders", "<descriptor-file-name>jdbc/o.xml</descriptor-file-name>") +
               more);
    write("domain/config/jdbc/o.xml",
          tag("jdbc-data-source", tag("jdbc-driver-params", driver_params) +
                                      tag("jdbc-connection-pool-params", pool_params) +
                                      tag("jdbc-data-source-params", "<jndi-name>jdbc/orders</jndi-name>")));
  }

  void jms_module(const std::string& body) {
    config_xml(named("jms-system-resource", "Jms", "<descriptor-file-name>jms/m.xml</descriptor-file-name>"));
    write("domain/config/jms/m.xml", tag("weblogic-jms", body));
  }
};

TEST_F(Domains, AnEmptyDomainServesOnLoopback) {
  write("domain/config/config.xml", "<domain/>");
  domain_options.serving = true;
  const Server server = domain().server;
  EXPECT_EQ(server.listen_address, "127.0.0.1");
  EXPECT_EQ(server.listen_port, 7001);
  EXPECT_FALSE(server.web.access_log);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(classify(folder / "domain"), PathKind::domain);
}

TEST_F(Domains, ReadsAServer) {
  config_xml(named("server", "a", R"(<listen-address/><listen-port>8080</listen-port>
    <graceful-shutdown-timeout>0</graceful-shutdown-timeout><idle-thread-timeout-secs>5</idle-thread-timeout-secs>
    <self-tuning-thread-pool-size-max>64</self-tuning-thread-pool-size-max>
    <housekeeping-dispatch-policy>W</housekeeping-dispatch-policy>
    <overload-protection><failure-action>admin-state</failure-action><server-failure-trigger>
      <max-stuck-thread-time>2</max-stuck-thread-time><stuck-thread-count>3</stuck-thread-count>
    </server-failure-trigger></overload-protection>
    <event-pool><size>2</size><priority>8</priority><cpu-affinity>0,2-3</cpu-affinity></event-pool>
    <web-server><max-post-size>2m</max-post-size><web-server-log><logging-enabled>true</logging-enabled></web-server-log>
      <trusted-proxy><address>10.0.0.0/8</address><address>::1</address><user-header>X-User</user-header></trusted-proxy>
    </web-server>)") +
             tag("self-tuning", named("work-manager", "W")));
  const Server server = domain().server;
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(server.listen_address, "127.0.0.1");
  EXPECT_EQ(server.listen_port, 8080);
  EXPECT_FALSE(server.graceful_shutdown_timeout);
  EXPECT_EQ(server.idle_thread_timeout, 5s);
  EXPECT_EQ(server.pool_size_max, 64);
  EXPECT_EQ(server.stuck_thread_max_time, 2s);
  EXPECT_EQ(present(server.overload.failure_trigger).stuck_thread_count, 3);
  EXPECT_EQ(server.overload.failure_action, FailureAction::admin_state);
  EXPECT_THAT(present(server.event_pool.thread_factory).cpu_affinity, ElementsAre(0, 2, 3));
  EXPECT_EQ(server.web.max_post_size, 2U << 20U);
  EXPECT_EQ(server.web.access_log, "logs/access.log");
  EXPECT_THAT(present(server.web.trusted_proxy).addresses, ElementsAre("10.0.0.0/8", "::1"));
}

TEST_F(Domains, RefusesBadServerSettings) {
  const auto proxy = [](const std::string& address) {
    return tag("web-server", tag("trusted-proxy", tag("address", address) + "<user-header>U</user-header>"));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"<listen-port>70000</listen-port>", "from 0 to 65535"},
      {proxy("proxy.example"), "must be an IP address"},
      {proxy("10.0.0.0/33"), "must be an IP address"},
      {"<self-tuning-thread-pool-size-min>500</self-tuning-thread-pool-size-min>", "maximum is 400"},
      {"<self-tuning-thread-factory>F</self-tuning-thread-factory>", "no thread factory 'F'"},
      {"<housekeeping-dispatch-policy>H</housekeeping-dispatch-policy>", "no work manager or thread pool 'H'"}};
  for (const auto& [body, message] : cases) {
    config_xml(named("server", "a", body));
    domain();
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("error"), HasSubstr(message))));
  }
}

TEST_F(Domains, TargetsApplyOnceAServerIsChosen) {
  config_xml(named("server", "a", "<cluster>c</cluster>") + named("server", "b") +
             tag("self-tuning", named("work-manager", "OnCluster", "<target>c</target>") +
                                    named("work-manager", "OnBoth", "<target>a, b</target>") +
                                    named("work-manager", "Anywhere")));
  EXPECT_EQ(domain().scheduling.work_managers.size(), 3U);
  domain_options.serving = true;
  domain();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("choose one with --server (its servers are a, b)")));
  domain_options.server = "a";
  EXPECT_EQ(domain().scheduling.work_managers.size(), 3U);
  domain_options.server = "b";
  const Domain on_b = domain();
  EXPECT_EQ(on_b.scheduling.work_managers.size(), 2U);
  weblogic_xml("<wl-dispatch-policy>OnCluster</wl-dispatch-policy>");
  const Resolution resolution{application(), &on_b, diagnostics};
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("targets it at c, which leaves out the server b")));
}

TEST_F(Domains, MovingASettingDoesNotChangeTheDomain) {
  const auto with = [&](const std::string& padding, const std::string& count) {
    config_xml(padding + tag("self-tuning", named("capacity", "C", tag("count", count))));
    return domain();
  };
  EXPECT_TRUE(with("", "1") == with("\n\n", "1"));
  EXPECT_FALSE(with("", "1") == with("", "2"));
}

TEST_F(Domains, AMaximumFollowsItsDataSource) {
  variables["DB_PASSWORD"] = "swordfish";
  const auto maximum = [](const std::string& name, const std::string& body) {
    return named("max-threads-constraint", name, body) +
           named("work-manager", name, tag("max-threads-constraint", name));
  };
  data_source("<url>jdbc:sqlite:o.db</url><password>${DB_PASSWORD}</password>" +
                  tag("properties", named("property", "user", "<value>ann</value>")),
              "<max-capacity>5</max-capacity><min-capacity>1</min-capacity>",
              tag("self-tuning",
                  maximum("A", "<connection-pool-name>Orders</connection-pool-name>") +
                      maximum("B", "<count>-1</count><connection-pool-name>jdbc.orders</connection-pool-name>")));
  const Domain read = domain();
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(read.data_sources.at(0).password, "swordfish");
  EXPECT_EQ(read.data_sources.at(0).user, "ann");
  const Resolution resolution{read};
  EXPECT_EQ(present(resolution.work_managers().at(0).max_threads).count, 5);
  EXPECT_EQ(present(resolution.work_managers().at(1).max_threads).data_source, "Orders");
}

TEST_F(Domains, SecretsAreNeverShown) {
  for (const char* params : {"<url>jdbc:postgresql://h/d?password=swordfish</url><pasword>swordfish</pasword>",
                             "<url>swordfish</url><password>a${swordfish}</password>", "<url>\nswordfish</uri>"}) {
    data_source(params, "<max-capacity>x</max-capacity>");
    const Domain read = domain();
    EXPECT_THAT(diagnostics.to_string() + explain_text(&read, {}) +
                    boost::json::serialize(explain_json(&read, {}, diagnostics)),
                Not(HasSubstr("swordfish")));
    EXPECT_THAT(problems(), Not(IsEmpty()));
  }
}

TEST_F(Domains, ReadsDestinationsAndFactories) {
  jms_module(R"(<queue name="Orders"><jndi-name>jms/orders</jndi-name><template>T</template><quota>Small</quota>
      <delivery-failure-params><redelivery-limit>0</redelivery-limit><error-destination>Dead</error-destination></delivery-failure-params></queue>
    <uniform-distributed-topic name="Dead"/>
    <template name="T"><delivery-params-overrides><redelivery-delay>50</redelivery-delay></delivery-params-overrides></template>
    <quota name="Small"><messages-maximum>9</messages-maximum></quota>
    <connection-factory name="F"><client-params><messages-maximum>-1</messages-maximum></client-params></connection-factory>)");
  const Domain read = domain();
  EXPECT_THAT(problems(), IsEmpty());
  const Destination& orders = read.destinations.at(0);
  EXPECT_EQ(read.destinations.by_any_name("jms/orders"), &orders);
  EXPECT_EQ(orders.redelivery_delay, 50ms);
  EXPECT_EQ(orders.redelivery_limit, 0);
  EXPECT_EQ(orders.messages_maximum, 9);
  EXPECT_EQ(read.destinations.at(1).kind, DestinationKind::topic);
  EXPECT_FALSE(read.connection_factories.at(0).messages_maximum);

  jms_module(
      R"(<queue name="A"><delivery-failure-params><error-destination>B</error-destination></delivery-failure-params></queue>
                <topic name="A"/>)");
  domain();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("config/jms/m.xml:1:"), HasSubstr("duplicate destination 'A'")));
}

TEST_F(Domains, TwoResourcesCannotHaveTwoSpellingsOfOneJndiName) {
  jms_module(R"(<queue name="A"><jndi-name>jms/a</jndi-name><local-jndi-name>jms.a</local-jndi-name></queue>
                <queue name="B"><jndi-name>jms.a</jndi-name></queue>)");
  domain();
  EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("m.xml:2:"), HasSubstr("duplicate JNDI name 'jms.a'"))));
}

TEST_F(Domains, DeploymentsComeInOrderWithWholePaths) {
  config_xml(
      named("app-deployment", "late", "<source-path>apps/late</source-path><plan-path>p.xml</plan-path>") +
      named("app-deployment", "early", "<source-path>/srv/early</source-path><deployment-order>1</deployment-order>"));
  const auto deployments = domain().app_deployments;
  EXPECT_EQ(deployments.at(0).source_path, "/srv/early");
  EXPECT_EQ(deployments.at(1).source_path, folder / "domain/apps/late");
  EXPECT_EQ(deployments.at(1).plan_path, folder / "domain/p.xml");
}

}  // namespace
}  // namespace reeve::descriptors
