package klamm.conformance.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.utils.Utils;

/** A broker that the suite started. Its log outlives it, under target/brokers; its data does not. */
public abstract class BrokerProcess {
    public static final int NODE_ID = 1;

    private final Path home;
    private volatile Process process;

    BrokerProcess(String name) throws IOException {
        Path brokers = Files.createDirectories(Path.of(System.getProperty("brokers.dir")));
        home = Files.createTempDirectory(brokers, name + "-");
    }

    /** Starts the broker under test with Kafka's defaults, but for the given KEY=VALUE settings. */
    public static BrokerProcess strict(String name, String... settings) throws Exception {
        if (Flavor.current() == Flavor.KAFKA) {
            return Cluster.start(name, 1, settings).node(NODE_ID);
        }
        BrokerProcess broker = new KlammProcess(name, List.of("--strict"), List.of(settings));
        return broker.startUntilExit();
    }

    /** Starts klamm as a user would, with its own defaults but for the given KEY=VALUE settings. */
    public static BrokerProcess friendlyKlamm(String name, String... settings) throws Exception {
        BrokerProcess broker = new KlammProcess(name, List.of(), List.of(settings));
        return broker.startUntilExit();
    }

    public abstract Address address();

    /** Returns once requests will succeed. */
    public abstract void start() throws Exception;

    /** The exit status after SIGTERM. */
    abstract int cleanExitStatus();

    public final Path dataDir() {
        return home.resolve("data");
    }

    /** Stops the broker with SIGTERM. */
    public final void stop() throws InterruptedException {
        process.destroy();
        assertTrue(process.waitFor(Checks.PATIENCE.toSeconds(), TimeUnit.SECONDS), "still running after SIGTERM");
        assertEquals(cleanExitStatus(), process.exitValue(), "exit status after SIGTERM");
    }

    /** Stops the broker with SIGKILL. */
    public final void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    /** Sends a signal, such as STOP or CONT. */
    public final void signal(String name) throws Exception {
        assertEquals(0, new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor());
    }

    /** Stops the broker with SIGTERM and starts it on the same port. */
    public final void restart() throws Exception {
        stop();
        start();
    }

    /** Stops the broker with SIGKILL and starts it on the same port. */
    public final void crashAndRestart() throws Exception {
        kill();
        start();
    }

    final Path home() {
        return home;
    }

    public final Path log() {
        return home.resolve("broker.log");
    }

    final Process spawn(ProcessBuilder command) throws IOException {
        command.environment().keySet().removeIf(name -> name.startsWith("KAFKA_"));
        return adopt(command.redirectError(ProcessBuilder.Redirect.appendTo(log().toFile())).start());
    }

    final Process adopt(Process started) {
        process = started;
        return process;
    }

    final void discard() {
        kill();
        try {
            Utils.delete(dataDir().toFile());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private BrokerProcess startUntilExit() throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(this::discard));
        start();
        return this;
    }
}
