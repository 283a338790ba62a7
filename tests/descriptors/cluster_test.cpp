#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

class Clusters : public DescriptorTest {
 protected:
  Domain with_cluster(const std::string& content, const std::string& more = "") {
    config_xml(named("server", "a", "<cluster>c</cluster>") + named("server", "b") + "\n" +
               named("cluster", "c", content) + "\n" + more);
    return domain();
  }

  const std::string url = tag("nats-url", "nats://127.0.0.1:14001");
};

TEST_F(Clusters, AServerJoinsTheOneThatItNames) {
  const std::string content = url + tag("nats-url", "nats://[::1]:14002") + tag("nats-url", "tls://localhost:14003") +
                              tag("nats-credentials", "<user>u</user><password-file>p</password-file>") +
                              tag("member-timeout-millis", "700");
  domain_options.server = "a";
  const Cluster cluster = present(with_cluster(content).cluster);
  EXPECT_EQ(cluster.urls.size(), 3U);
  EXPECT_EQ(cluster.replicas, 3);
  EXPECT_TRUE(cluster.tls);
  EXPECT_EQ(cluster.password_file, folder / "domain/p");
  EXPECT_EQ(cluster.member_timeout, 700ms);
  domain_options.server = "b";
  EXPECT_FALSE(with_cluster(content).cluster);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Clusters, WithoutAUrlItIsOnlyATarget) {
  domain_options.server = "a";
  EXPECT_FALSE(with_cluster(tag("cluster-messaging-mode", "unicast")).cluster);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Clusters, AUrlNeedsAHostAndAPortAndIsNeverShown) {
  for (const char* bad : {"", "nats://host", "nats://:14001", "host:14001", "nats://host:0", "nats://host:70000",
                          "nats://a:1,nats://b:2", "nats://me:hunter2@host:14001"}) {
    with_cluster(tag("nats-url", bad));
    EXPECT_THAT(diagnostics.to_string(), Not(HasSubstr("hunter2")));
    EXPECT_THAT(problems(), ElementsAre(HasSubstr("is not nats://HOST:PORT"))) << bad;
  }
}

TEST_F(Clusters, HalfASettingIsAnError) {
  with_cluster(url + tag("nats-credentials", "<user>u</user>"));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("needs <password>")));
  with_cluster(url + tag("nats-tls", "<key-file>k</key-file>"));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("<key-file> together")));
  with_cluster(url, named("cluster", "empty", url));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("no server is in the cluster 'empty'")));
}

TEST_F(Clusters, AnErrorDestinationMustBeInTheSameStore) {
  write("domain/config/jms.xml", R"(<weblogic-jms><queue name="Own"/><uniform-distributed-queue name="Shared">
    <delivery-failure-params><error-destination>Own</error-destination></delivery-failure-params>
    </uniform-distributed-queue></weblogic-jms>)");
  const std::string module = named("jms-system-resource", "m", tag("descriptor-file-name", "jms.xml"));
  with_cluster("", module);
  EXPECT_THAT(problems(), IsEmpty());
  with_cluster(url, module);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("only one of 'Shared' and its error destination 'Own'")));
}

}  // namespace
}  // namespace reeve::descriptors
