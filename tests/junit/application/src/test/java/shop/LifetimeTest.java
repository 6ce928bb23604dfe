package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import klamm.junit.KlammCluster;
import klamm.junit.KlammException;
import klamm.spring.EmbeddedKlamm;
import klamm.spring.EmbeddedKlammBroker;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.Extension;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextManager;
import org.springframework.test.context.junit.jupiter.SpringExtension;

/** A cluster lives as long as its context, or as its class where there is none. */
class LifetimeTest {
    private static final List<KlammCluster> SEEN = new ArrayList<>();

    /** Has a bean that needs the cluster to the last. */
    @Configuration
    static class Beans {
        static boolean brokerWasThere;

        @Bean
        DisposableBean client(ApplicationContext context) {
            Process broker = clusterOf(context).process();
            return () -> brokerWasThere = broker.isAlive();
        }
    }

    /** Cannot start. */
    @Configuration
    static class BadBeans {
        @Bean
        String bad(EmbeddedKlammBroker broker) {
            SEEN.add(broker.cluster());
            throw new IllegalStateException("on purpose");
        }
    }

    /** Stands for a test class. */
    @EmbeddedKlamm
    @ContextConfiguration(classes = Beans.class)
    static class First {
    }

    /** Inherits all. */
    static class Alike extends First {
    }

    /** Differs in one attribute. */
    @EmbeddedKlamm(partitions = 3)
    static class Other extends First {
    }

    /** Has a context that fails. */
    @EmbeddedKlamm
    @ContextConfiguration(classes = BadBeans.class)
    static class BadContext {
    }

    /** Has a broker that fails. */
    @EmbeddedKlamm(brokerProperties = "log.retention.hours=long")
    static class BadBroker extends First {
    }

    /** Has no context, and the settings that many tutorials give. */
    @EmbeddedKlamm(topics = "orders", brokerProperties = {"listeners=PLAINTEXT://localhost:9092", "port=9092"})
    static class Plain {
        @Test
        void outer(EmbeddedKafkaBroker broker) {
            SEEN.add(((EmbeddedKlammBroker) broker).cluster());
        }

        /** Shares the cluster. */
        @Nested
        class Inner {
            @Test
            void inner(EmbeddedKlammBroker broker) {
                SEEN.add(broker.cluster());
            }
        }
    }

    /** Names its extensions one by one, as a test that also has Mockito's may. */
    @ExtendWith(SpringExtension.class)
    @ExtendWith(Extended.Another.class)
    @EmbeddedKlamm(topics = "${topic:orders}")
    @DirtiesContext
    static class Extended extends First {
        /** Does nothing. */
        static class Another implements Extension {
        }

        @Test
        void only(@Autowired EmbeddedKlammBroker broker) {
            SEEN.add(broker.cluster());
        }
    }

    @Test
    void aCachedContextKeepsItsClusterUntilItIsClosed() {
        TestContext first = contextOf(First.class);
        TestContext other = contextOf(Other.class);
        KlammCluster cluster = clusterOf(first.getApplicationContext());
        assertSame(cluster, clusterOf(contextOf(Alike.class).getApplicationContext()));
        assertNotEquals(cluster.bootstrapServers(), clusterOf(other.getApplicationContext()).bootstrapServers());
        assertEquals(cluster.bootstrapServers(),
            first.getApplicationContext().getEnvironment().getProperty("spring.kafka.bootstrap-servers"));

        first.markApplicationContextDirty(null);
        assertTrue(Beans.brokerWasThere);
        assertFalse(cluster.process().isAlive());
        assertTrue(clusterOf(other.getApplicationContext()).process().isAlive());
        other.markApplicationContextDirty(null);
    }

    @Test
    void aContextThatFailsTakesItsClusterAlong() {
        SEEN.clear();
        assertEquals("on purpose", failureOf(BadContext.class));
        assertFalse(SEEN.get(0).process().isAlive());
    }

    @Test
    void aBrokerThatFailsSaysWhy() {
        String message = failureOf(BadBroker.class);
        assertTrue(message.contains("klamm: ") && message.contains("log.retention.hours"), message);
    }

    @Test
    void withoutAContextTheClassHasIt() {
        run(Plain.class);
        assertEquals(List.of(SEEN.get(0), SEEN.get(0)), SEEN);
        assertFalse(SEEN.get(0).process().isAlive());
    }

    @Test
    void aContextIsFoundAmongSeveralExtensions() {
        run(Extended.class);
        assertEquals(1, SEEN.size());
    }

    @Test
    void theBrokerCanBeABeanLikeAnyOther() {
        KlammCluster cluster;
        try (var context = new AnnotationConfigApplicationContext()) {
            context.registerBean(EmbeddedKafkaBroker.class, () -> new EmbeddedKlammBroker(1, 1, "orders"));
            context.refresh();
            cluster = clusterOf(context);
        }
        assertFalse(cluster.process().isAlive());
    }

    @Test
    void itTakesThePortThatItIsGiven() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            EmbeddedKlammBroker broker = new EmbeddedKlammBroker(1, 1).kafkaPorts(taken.getLocalPort());
            String message = assertThrows(KlammException.class, broker::afterPropertiesSet).getMessage();
            assertTrue(message.contains(":" + taken.getLocalPort()), message);
        }
        assertThrows(IllegalArgumentException.class, () -> new EmbeddedKlammBroker(2, 1).kafkaPorts(9092, 9094));
    }

    private static void run(Class<?> tests) {
        SEEN.clear();
        LauncherFactory.create()
            .execute(LauncherDiscoveryRequestBuilder.request().selectors(selectClass(tests)).build());
    }

    private static TestContext contextOf(Class<?> test) {
        return new TestContextManager(test).getTestContext();
    }

    private static KlammCluster clusterOf(ApplicationContext context) {
        return context.getBean(EmbeddedKlammBroker.class).cluster();
    }

    private static String failureOf(Class<?> test) {
        Exception failure = assertThrows(IllegalStateException.class, contextOf(test)::getApplicationContext);
        return NestedExceptionUtils.getMostSpecificCause(failure).getMessage();
    }
}
