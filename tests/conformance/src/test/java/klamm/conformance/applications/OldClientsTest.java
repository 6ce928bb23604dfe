package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import klamm.conformance.harness.BrokerTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Earlier releases of the Java client, whose jars pom.xml fetches. */
@Tag("one-node")
class OldClientsTest extends BrokerTest {
    /** Hides the current client and its user, and shares the rest, which includes logging. */
    private static final ClassLoader WITHOUT_KAFKA = new ClassLoader(null) {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (name.startsWith("org.apache.kafka.") || name.startsWith("klamm.")) {
                throw new ClassNotFoundException(name);
            }
            return OldClientsTest.class.getClassLoader().loadClass(name);
        }
    };

    @ParameterizedTest
    @CsvSource({"2.8.2, classic, range", "3.9.1, classic, range", "4.0.1, classic, range", "4.0.1, consumer, uniform"})
    @Timeout(120)
    void producesConsumesTransactsAndAdministers(String version, String protocol, String assignor) throws Exception {
        assertEquals(List.of("version " + version, "wrote at 0", "read [plain]", "committed 1", "read [transactional]",
            "committed 4", "1 member under " + assignor, "retention -1"), run(version, protocol));
    }

    private Object run(String version, String protocol) throws Exception {
        URL[] path = {
            Path.of(System.getProperty("old.clients.dir"), "kafka-clients-" + version + ".jar").toUri().toURL(),
            OldClient.class.getProtectionDomain().getCodeSource().getLocation(),
        };
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader = new URLClassLoader(path, WITHOUT_KAFKA)) {
            // The client finds the classes that its settings name through the thread's loader.
            Thread.currentThread().setContextClassLoader(loader);
            return ((Callable<?>) loader.loadClass(OldClient.class.getName()).getConstructors()[0]
                .newInstance(address().toString(), unique("old"), protocol)).call();
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }
}
