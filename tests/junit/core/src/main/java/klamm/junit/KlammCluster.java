package klamm.junit;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A klamm process with one or more nodes. {@link Klamm} starts one for a test; {@link #builder()} needs no JUnit.
 *
 * <p>The process watches a pipe from this JVM, so it ends and removes its data even when the JVM is killed.
 */
public final class KlammCluster implements AutoCloseable {
    private static final Pattern READY = Pattern.compile("klamm ready bootstrap=(\\S+) http=(\\S+).*");
    private static final int PATIENCE_SECONDS = 60;

    private final Process process;
    private final Log log;
    private final String bootstrapServers;
    private final URI http;
    private final String firstUser;
    private final Properties clientSettings;
    private boolean closed;

    private KlammCluster(Process process, Log log, Matcher ready, String firstUser) {
        this.firstUser = firstUser;
        this.process = process;
        this.log = log;
        bootstrapServers = ready.group(1);
        http = URI.create("http://" + ready.group(2));
        clientSettings = ClientSettings.read(log.tail(), bootstrapServers, firstUser);
    }

    public static Builder builder() {
        return new Builder();
    }

    /** What to give a client as {@code bootstrap.servers}: every node, in the order of their ids. */
    public String bootstrapServers() {
        return bootstrapServers;
    }

    /** A copy of a client's settings: the servers, the CA of {@code --tls} and the first {@code --user}. */
    public Properties clientSettings() {
        return (Properties) clientSettings.clone();
    }

    /** Where the console and the metrics are. */
    public URI http() {
        return http;
    }

    /** Acts as the first {@code --user} among the arguments, if there is one. */
    public Faults faults() {
        return new Faults(new Http(this, firstUser));
    }

    /** For a cluster that needs authentication. Under an authorizer, the user needs Alter on the cluster. */
    public Faults faults(String user, String password) {
        return new Faults(new Http(this, user + ":" + password));
    }

    /** The end of what the broker has logged so far. */
    public String log() {
        return log.tail();
    }

    /** For what {@link #faults()} cannot do, such as a signal to all nodes at once. */
    public Process process() {
        return process;
    }

    /**
     * Stops the nodes, and waits until their ports are free and their temporary data is gone.
     *
     * @throws KlammException if the broker had failed, so that no test passes over that
     */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try (log) {
            int status = end(process);
            if (status != 0) {
                throw new KlammException("klamm ended with status " + status + ":\n" + log.tail());
            }
        }
    }

    /** Is not cut short by an interrupt, which is how a test's time-out arrives. */
    private static int end(Process process) {
        process.destroy();
        process.onExit().completeOnTimeout(process, PATIENCE_SECONDS, SECONDS).join();
        return process.destroyForcibly().onExit().join().exitValue();
    }

    private static KlammCluster awaitReady(Process process, Log log, String firstUser) {
        FutureTask<String> firstLine = new FutureTask<>(process.inputReader()::readLine);
        new Thread(firstLine, "klamm-start").start();
        String problem;
        try {
            String line = firstLine.get(PATIENCE_SECONDS, SECONDS);
            Matcher ready = READY.matcher(String.valueOf(line));
            if (ready.matches()) {
                return new KlammCluster(process, log, ready, firstUser);
            }
            problem = line == null ? "did not start" : "printed \"" + line + "\" in place of its ready line";
        } catch (TimeoutException e) {
            problem = "was not ready after " + PATIENCE_SECONDS + " s";
        } catch (ExecutionException e) {
            problem = "could not be read (" + e.getCause() + ")";
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            problem = "was interrupted in its start";
        }
        try (log) {
            int status = end(process);
            throw new KlammException("klamm " + problem + ", and ended with status " + status + ":\n" + log.tail());
        }
    }

    /** By default: one node, on free loopback ports, with its data in a temporary directory. */
    public static final class Builder {
        private final List<String> arguments = new ArrayList<>();
        private int nodes = 1;
        private Path dataDir;
        private Path logFile;

        private Builder() {
        }

        /** Their ids count from 1. Unless told otherwise, a topic has a replica on each of up to three. */
        public Builder nodes(int count) {
            nodes = count;
            return this;
        }

        /** Adds topics that exist from the start, as {@code NAME[:PARTITIONS[:REPLICAS[:KEY=VALUE]...]]}. */
        public Builder topics(String... topics) {
            List.of(topics).forEach(topic -> arguments.add("--topic=" + topic));
            return this;
        }

        /** Adds broker settings under Kafka's names, as {@code KEY=VALUE}. */
        public Builder settings(String... settings) {
            List.of(settings).forEach(setting -> arguments.add("--set=" + setting));
            return this;
        }

        /** Adds arguments of the binary, such as {@code --strict} or {@code --port=9092}. */
        public Builder arguments(String... more) {
            arguments.addAll(List.of(more));
            return this;
        }

        /** Keeps the data here, for another start to find. */
        public Builder dataDir(Path directory) {
            dataDir = directory;
            return this;
        }

        /** Appends the log to this file, which stays. */
        public Builder logFile(Path file) {
            logFile = file;
            return this;
        }

        /**
         * Returns once requests will succeed and the topics exist.
         *
         * @throws KlammException with the broker's own message, as soon as it gives up
         */
        public KlammCluster start() {
            ProcessBuilder command = new ProcessBuilder(commandLine());
            // These are meant for the application under test, and would configure the broker.
            command.environment().keySet().removeIf(name -> name.startsWith("KAFKA_") || name.equals("CLUSTER_ID"));
            try {
                Log.Started started = Log.start(command, logFile);
                return awaitReady(started.process(), started.log(), firstUser());
            } catch (IOException e) {
                throw new KlammException("cannot start klamm", e);
            }
        }

        /** With the last password that is given for it, since later wins. */
        private String firstUser() {
            String found = null;
            for (int i = 0; i < arguments.size(); i++) {
                String word = arguments.get(i);
                boolean isUser = word.startsWith("--user=") || i > 0 && arguments.get(i - 1).equals("--user");
                String user = word.replaceFirst("^--user=", "");
                if (isUser && (found == null || user.startsWith(found.substring(0, found.indexOf(':') + 1)))) {
                    found = user;
                }
            }
            return found;
        }

        private List<String> commandLine() {
            List<String> line = new ArrayList<>(List.of(Binary.find().toString(), "--watch-stdin", "--port=0"));
            if (nodes != 1) {
                line.addAll(List.of("--brokers=" + nodes, "--set=default.replication.factor=" + Math.min(3, nodes)));
            }
            line.add(dataDir == null ? "--ephemeral" : "--data-dir=" + dataDir);
            // Later wins.
            line.addAll(arguments);
            return line;
        }
    }
}
