package klamm.junit;

import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** However a test ends, it leaves no broker and no files. */
class CleanUpTest {
    /** Runs in the JVM that is killed. */
    static final class Victim {
        public static void main(String[] arguments) throws InterruptedException {
            System.out.println(KlammCluster.builder().nodes(3).topics("orders").start().http().getPort());
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    @Test
    void aKilledJvmTakesItsClusterAlong(@TempDir Path temporary) throws IOException {
        ProcessBuilder command = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + temporary, "-Dklamm.binary=" + Binary.find(),
            "-cp", System.getProperty("java.class.path"), Victim.class.getName());
        command.environment().put("TMPDIR", temporary.toString());
        Process jvm = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        int port;
        try {
            port = Integer.parseInt(jvm.inputReader().readLine());
            new Socket("127.0.0.1", port).close();
            assertEquals(1, temporary.toFile().list().length, "only the data has a name");
        } finally {
            jvm.destroyForcibly();
        }
        assertEquals(128 + 9, jvm.onExit().join().exitValue());
        await().atMost(Duration.ofMinutes(1)).untilAsserted(() -> {
            assertEquals(List.of(), List.of(temporary.toFile().list()));
            assertThrows(ConnectException.class, () -> new Socket("127.0.0.1", port).close());
        });
    }

    @Test
    void aTestThatTimedOutStillWaitsForTheEnd() {
        KlammCluster cluster = KlammCluster.builder().start();
        Thread.currentThread().interrupt();
        cluster.close();
        assertTrue(Thread.interrupted());
        assertFalse(cluster.process().isAlive());
        cluster.close();
    }

    @Test
    void theLogOutlastsTheCluster() {
        KlammCluster cluster = KlammCluster.builder().settings("no.such.setting=1").start();
        cluster.close();
        assertTrue(cluster.log().contains("no.such.setting"), cluster::log);
    }

    @Test
    void aBrokerThatDiedIsNotPassedOver() {
        KlammCluster cluster = KlammCluster.builder().start();
        cluster.process().destroyForcibly().onExit().join();
        String refusal = assertThrows(KlammException.class, cluster.faults()::heal).getMessage();
        assertTrue(refusal.startsWith("klamm is not running"), refusal);
        String failure = assertThrows(KlammException.class, cluster::close).getMessage();
        assertTrue(failure.startsWith("klamm ended with status 137"), failure);
    }
}
