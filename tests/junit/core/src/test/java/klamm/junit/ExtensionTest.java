package klamm.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Runs small test classes through JUnit, and looks at the clusters that they were given. */
class ExtensionTest {
    private static final List<KlammCluster> SEEN = new ArrayList<>();

    /** Takes its cluster in every way there is. */
    @Klamm(nodes = 2)
    @TestMethodOrder(MethodOrderer.MethodName.class)
    static class Shared {
        @BootstrapServers
        static String address;

        private final KlammCluster constructed;
        private KlammCluster cluster;
        private Faults faults;

        Shared(KlammCluster cluster) {
            constructed = cluster;
        }

        @BeforeAll
        static void before(KlammCluster cluster) {
            assertEquals(cluster.bootstrapServers(), address);
            SEEN.add(cluster);
        }

        @Test
        void first(@BootstrapServers String parameter) {
            assertEquals(2, parameter.split(",").length);
            assertSame(constructed, cluster);
            assertNotNull(faults);
            SEEN.add(cluster);
        }

        @Test
        @Klamm
        void secondHasItsOwn(@BootstrapServers String parameter) {
            assertEquals(1, parameter.split(",").length);
            SEEN.add(cluster);
        }

        /** Has no annotation of its own. */
        @Nested
        class Inner {
            @Test
            void third(KlammCluster parameter) {
                assertSame(parameter, cluster);
                SEEN.add(cluster);
            }
        }
    }

    /** Leaves its annotation to a subclass. */
    @Klamm(perTest = true)
    abstract static class Base {
        KlammCluster cluster;
    }

    /** Has one instance, whose field is filled again for each test. */
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    static class Fresh extends Base {
        @RepeatedTest(2)
        void each(KlammCluster parameter) {
            assertSame(parameter, cluster);
            assertAllEnded();
            SEEN.add(cluster);
        }
    }

    /** Asks for its cluster before there is one. */
    @Klamm(perTest = true)
    static class Early {
        static Faults faults;

        @Test
        void never() {
        }
    }

    /** Has a setting that the broker refuses. */
    @Klamm(settings = "num.partitions=several")
    static class Broken {
        @Test
        void never() {
        }
    }

    /** Fails after a harmless mistake that the broker logs. */
    static class Failing {
        @Test
        @Klamm(settings = "no.such.setting=1")
        void fails(KlammCluster cluster) {
            SEEN.add(cluster);
            fail("on purpose");
        }
    }

    @BeforeEach
    void forget() {
        SEEN.clear();
    }

    @Test
    void aClassSharesOneClusterButForAMethodThatAsksForItsOwn() {
        assertEquals(List.of(), failuresOf(Shared.class));
        assertEquals(List.of(0, 0, 2, 0), SEEN.stream().map(SEEN::indexOf).toList());
        assertAllEnded();
    }

    @Test
    void eachTestCanHaveAFreshCluster() {
        assertEquals(List.of(), failuresOf(Fresh.class));
        assertEquals(2, SEEN.stream().distinct().count());
        assertAllEnded();
    }

    @Test
    void aStaticFieldCannotHoldTheClusterOfEachTest() {
        assertFailure(Early.class, "there is no cluster yet for static klamm.junit.Faults");
    }

    @Test
    void aFailedStartHasTheBrokersOwnMessage() {
        assertFailure(Broken.class, "did not start, and ended with status 1:\nklamm: ", "num.partitions", "several");
    }

    @Test
    void aFailedTestShowsTheLogAndIsCleanedUp() {
        PrintStream original = System.err;
        ByteArrayOutputStream shown = new ByteArrayOutputStream();
        System.setErr(new PrintStream(shown));
        try {
            assertFailure(Failing.class, "on purpose");
        } finally {
            System.setErr(original);
        }
        assertTrue(shown.toString().contains("no.such.setting"), shown::toString);
        assertEquals(1, SEEN.size());
        assertAllEnded();
    }

    private static void assertAllEnded() {
        SEEN.forEach(cluster -> assertFalse(cluster.process().isAlive()));
    }

    private static void assertFailure(Class<?> tests, String... parts) {
        List<String> failures = failuresOf(tests);
        assertEquals(1, failures.size(), failures::toString);
        List.of(parts).forEach(part -> assertTrue(failures.get(0).contains(part), failures::toString));
    }

    private static List<String> failuresOf(Class<?> tests) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
            .execute(LauncherDiscoveryRequestBuilder.request().selectors(selectClass(tests)).build(), listener);
        return listener.getSummary().getFailures().stream().map(failure -> failure.getException().toString()).toList();
    }
}
