package klamm.conformance.applications;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import klamm.conformance.harness.Checks;
import klamm.conformance.harness.Jvm;

/** An application in a JVM of its own. Each start gets a log, beside those of the brokers. */
final class Program implements AutoCloseable {
    private final String name;
    private final String[] mainAndArguments;
    private Process process;
    private Path log;

    Program(String name, String... mainAndArguments) throws IOException {
        this.name = name;
        this.mainAndArguments = mainAndArguments.clone();
        start();
    }

    void start() throws IOException {
        log = Files.createTempFile(Path.of(System.getProperty("brokers.dir")), name + "-", ".log");
        process = Jvm.command(log, mainAndArguments).redirectErrorStream(true)
            .redirectOutput(Path.of(log + ".out").toFile()).start();
    }

    /** Throws what ends a wait at once, unlike a failed assertion. */
    void checkAlive() {
        if (!process.isAlive()) {
            throw new IllegalStateException(name + " ended with status " + process.exitValue() + "; see " + log);
        }
    }

    void awaitSuccess() throws InterruptedException {
        assertEquals(0, awaitExit(), "exit status of " + name + "; see " + log);
    }

    /** Stops it with SIGTERM. */
    void stop() throws InterruptedException {
        process.destroy();
        awaitExit();
    }

    /** Stops it with SIGKILL. */
    void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
    }

    private int awaitExit() throws InterruptedException {
        assertTrue(process.waitFor(Checks.PATIENCE.toSeconds(), TimeUnit.SECONDS), name + " still runs; see " + log);
        return process.exitValue();
    }
}
